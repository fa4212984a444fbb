"""The best known solution from any board of a classic row. docs/best-known.md explains the method.

`lists` says which crossing lists are tried, and `fitting` which of them may stand at neighbouring
cuts. `path` finds the cheapest chain of lists, and `interleaving` turns that chain into moves.
`rows` does both for a puzzle's boards, and `judging` rates single moves by the result.
"""
