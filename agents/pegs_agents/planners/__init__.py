"""Planners turn an agent and some boards into games: greedily, with a beam, or by A*."""
