"""Play agents, and compare their games with the exact answers."""
