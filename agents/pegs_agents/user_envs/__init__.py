"""Play games in a user's env, wrappers and all, without changing the env itself.

- `layers` finds what an env is made of: its wrappers, sub-envs and worker processes.
- `copying` copies an env whole.
- `stepping` resets and steps single, Gymnasium vector and Stable-Baselines3 envs alike.
- `private` plays chosen boards in a copy.
- `sources` gives such copies, of an env or of what a function makes.
- `sealing` and `untouched` protect the originals meanwhile.

Nothing here imports Stable-Baselines3 unless the env already has.
"""
