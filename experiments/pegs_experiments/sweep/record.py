"""A sweep's record. Each ending is added to a journal, which is folded in when the sweep stops."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from jumping_pegs.errors import PegsError
from jumping_pegs.utils.files import MIB, read_text
from pegs_experiments.runs.layout import SWEEP_JOURNAL, SWEEP_RECORD
from pegs_experiments.runs.migrations import FORMAT
from pegs_experiments.runs.storage import write_bytes

Entry = dict[str, Any]
"""One run: its folder's `name`, `status` (done, failed or pending), `error` and `config`."""


def write_entries(folder: Path, entries: list[Entry]) -> None:
    lines = ",\n".join(map(json.dumps, entries))
    write_bytes(folder / SWEEP_RECORD, f'{{"format": {FORMAT}, "runs": [\n{lines}\n]}}\n'.encode())
    (folder / SWEEP_JOURNAL).unlink(missing_ok=True)


def note_ending(folder: Path, entry: Entry) -> None:
    with (folder / SWEEP_JOURNAL).open("a") as journal:
        print(json.dumps({key: entry[key] for key in ("name", "status", "error")}), file=journal)


def read_entries(folder: Path) -> list[Entry]:
    path, journal = folder / SWEEP_RECORD, folder / SWEEP_JOURNAL
    try:
        runs = json.loads(read_text(path, 1024 * MIB))["runs"]
        keys = ("name", "status", "error", "config")
        entries = {str(run["name"]): {key: run[key] for key in keys} for run in runs}
    except (ValueError, KeyError, TypeError) as error:
        raise PegsError(f"{path} is damaged: {error}") from None
    for line in read_text(journal, 1024 * MIB).splitlines() if journal.exists() else ():
        with suppress(ValueError, KeyError, TypeError):  # A crash may cut the last line short.
            ending = json.loads(line)
            entries[ending["name"]] |= ending
    return list(entries.values())
