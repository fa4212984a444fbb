"""Compare saved runs. Nothing here trains or writes to a run."""
