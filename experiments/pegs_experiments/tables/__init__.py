"""Saved runs and episodes as pandas tables. Nothing here loads an agent or plays an episode."""
