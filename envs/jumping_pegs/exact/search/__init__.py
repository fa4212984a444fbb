"""Exact breadth-first search. Numba loads only once a puzzle is large enough to need it."""
