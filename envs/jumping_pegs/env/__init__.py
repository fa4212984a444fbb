"""The environments: a task, played one episode at a time or in a compiled batch."""

from jumping_pegs.env.single import JumpingPegsEnv

__all__ = ["JumpingPegsEnv"]
