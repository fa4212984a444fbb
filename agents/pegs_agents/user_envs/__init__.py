"""Evaluate a policy in the user's env, wrappers and all, and leave that env unchanged.

The rule: an env in this process is copied. A plain env in worker processes is read from its
options. For wrappers in worker processes, the user must give a separate evaluation env. An env is
*plain* if no wrapper changes its observations, actions or masks; a policy then needs no env at all.

`description` finds what an env consists of, `factory` makes copies of it, and `eval_env` plays
chosen boards in one. Nothing here imports Stable-Baselines3 unless the env already has.
"""
