"""Run somebody's env, wrappers and all, without touching it.

`layers` looks through an env, `copying` copies it, `stepping` drives each kind of env alike,
`private` plays chosen boards in a copy, and `sources` gives copies of an env or of what a function
makes. `sealing` and `untouched` protect the originals. Nothing here imports Stable-Baselines3
unless the env already has.
"""
