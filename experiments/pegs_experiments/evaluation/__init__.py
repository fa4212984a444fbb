"""Play agents, and compare their episodes with the exact answers."""
