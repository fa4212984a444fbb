"""Plumbing that all three packages use: files, memory, Numba and progress reports."""
