"""The benchmark: frozen tracks, entries scored on them, and tables that rank the entries."""
