"""Exact answers, by search and by formula. No environment or algorithm may import this package."""
