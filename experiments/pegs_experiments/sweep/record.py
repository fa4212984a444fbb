"""A sweep's record of its runs.

The whole record is written only when the sweep starts and stops. In between, each run that ends
adds one line to a journal beside it.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import MIB, read_text
from jumping_pegs.utils.run_layout import SWEEP_JOURNAL, SWEEP_JSON
from jumping_pegs.utils.writing import write_bytes
from pegs_experiments.runs.migrations import FORMAT

SweepRun = dict[str, Any]
"""One run: its folder's `name`, `status` (done, failed or pending), `error` and `config`."""
_JOURNAL_KEYS = ("name", "status", "error")
_ENTRY_KEYS = (*_JOURNAL_KEYS, "config")
_MAX_BYTES = 1024 * MIB


def write_entries(folder: Path, entries: list[SweepRun]) -> None:
    """Write the record as JSON with a line for each run, and delete the journal."""
    lines = ",\n".join(json.dumps(entry) for entry in entries)
    text = f'{{"format": {FORMAT}, "runs": [\n{lines}\n]}}\n'
    write_bytes(folder / SWEEP_JSON, text.encode())
    (folder / SWEEP_JOURNAL).unlink(missing_ok=True)


def note_ending(folder: Path, entry: SweepRun) -> None:
    """Add a run's new status to the journal."""
    with (folder / SWEEP_JOURNAL).open("a") as journal:
        ending = {key: entry[key] for key in _JOURNAL_KEYS}
        print(json.dumps(ending), file=journal)


def read_entries(folder: Path) -> list[SweepRun]:
    """The record's entries, brought up to date from the journal."""
    record = folder / SWEEP_JSON
    entries = {}
    try:
        saved = json.loads(read_text(record, _MAX_BYTES))
        for run in saved["runs"]:
            name = str(run["name"])
            entries[name] = {key: run[key] for key in _ENTRY_KEYS}
    except (ValueError, KeyError, TypeError) as error:
        raise PegsError(f"{record} is damaged: {error}") from None

    journal = folder / SWEEP_JOURNAL
    if journal.exists():
        for line in read_text(journal, _MAX_BYTES).splitlines():
            with suppress(ValueError, KeyError, TypeError):  # A crash may cut the last line short.
                ending = json.loads(line)
                entries[ending["name"]] |= ending
    return list(entries.values())
