"""Progress reports from long work. Reporting is very cheap, and a command may display it."""

import time

latest: tuple[str, float | None] = ("Working", None)
"""The note to display, and the share of its work that is finished."""

_HEADLINE_SECONDS = 5.0
_headline_until = 0.0


def report(text: str, share: float | None = None, *, headline: bool = False) -> None:
    """Say what is being done and, if it is known, what share of it is finished.

    A `headline` is about a command's whole work, such as "Training". For a few seconds it hides
    the reports of the steps within that work.
    """
    global latest, _headline_until
    now = time.monotonic()
    if headline:
        _headline_until = now + _HEADLINE_SECONDS
    if headline or now >= _headline_until:
        latest = (text, share)
