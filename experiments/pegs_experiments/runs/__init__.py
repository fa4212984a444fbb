"""The run folder: its config, weights, curves and saved scores."""
