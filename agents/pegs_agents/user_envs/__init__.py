"""Play games in a user's env, wrappers and all, without changing the env itself.

- `classes` says what is known of the libraries' wrappers.
- `workers` asks worker processes what they hold, and `layout` finds what a whole env is made of.
- `copying` copies an env, and `sources` gives such copies, or what the user's function makes.
- `private` plays chosen boards in one, through `stepping`.

Each wrapper, container or env that is met is a *layer*. Nothing here imports Stable-Baselines3
unless the env already has.
"""
