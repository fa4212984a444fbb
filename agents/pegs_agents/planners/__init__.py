"""Planners turn an agent and some boards into episodes: greedily, with a beam, or by A*."""
