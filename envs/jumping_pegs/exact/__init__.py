"""All that knows an answer. No environment or algorithm may import it."""
