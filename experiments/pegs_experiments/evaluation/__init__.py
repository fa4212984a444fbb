"""Play games, and compare them with the exact answers."""
