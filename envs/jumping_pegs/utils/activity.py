"""What long work is busy with. Reporting costs next to nothing, and a command may display it."""

latest: tuple[str, float | None] = ("Working", None)


def report(text: str, share: float | None = None) -> None:
    """Say what is being done and, if it is known, what share of it is finished."""
    global latest
    latest = (text, share)
