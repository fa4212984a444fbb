"""A puzzle as a Markov decision process, with exact values.

`states` numbers the boards. `model` adds the environment's rewards and slips. `planning` finds the
best values, and `chains` those of a given policy, with the linear solvers in `equations`.
"""
