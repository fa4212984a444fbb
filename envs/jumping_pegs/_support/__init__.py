"""Helpers for Numba, memory, files and released import paths."""
