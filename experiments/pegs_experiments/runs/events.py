"""A run's TensorBoard events.

They are written in the caller's thread. SummaryWriter's background thread would hide a full
disk, and would leave a checkpoint unsure of which events it covers.
"""

import io
import json
import os
import re
import secrets
import time
from pathlib import Path
from typing import Any, BinaryIO

from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.compat.proto.types_pb2 import DT_STRING
from tensorboard.plugins.custom_scalar import layout_pb2
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from jumping_pegs.utils.files import printable
from jumping_pegs.utils.writing import write_bytes
from pegs_experiments.runs.metrics import Row

_PREFIX = "events.out.tfevents."
_OUR_FILE_NAME = re.compile(r"events\.out\.tfevents\.[0-9]+\.pegs")
_SETTINGS_FILE_NAME = f"{_PREFIX}0.settings"
_FILE_VERSION = "brain.Event:2"
_PICTURE_COLOURS = 32
_RGB = 3
"""TensorBoard's number for that colour space."""
_LONGEST_LIST_SHOWN = 8


class EventFile:
    """One new event file, which takes over at `first_step`.

    Older files are cut back to their `lengths` at the checkpoint, so each step is on disk once.
    """

    def __init__(self, folder: Path, first_step: int, lengths: dict[str, int]) -> None:
        folder.mkdir(exist_ok=True)
        older = sorted(path for path in folder.iterdir() if _OUR_FILE_NAME.fullmatch(path.name))
        self._lengths = {path.name: lengths[path.name] for path in older if path.name in lengths}
        _cut_back(older, lengths)

        self._path = folder / f"{_PREFIX}{_timestamp_after(older)}.pegs"
        self._write(file_version=_FILE_VERSION)
        # This tells a TensorBoard that is already running to forget the steps cut off above.
        self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def settings(self, config: dict[str, Any], step: int = 0) -> None:
        """Record the settings, as text and as HParams.

        TensorBoard keeps the first HParams that it reads. So they have a file of their own, which
        sorts first and is replaced whenever a run is resumed.
        """
        lines = [f"    {key} = {json.dumps(value)}" for key, value in config.items()]
        text = text_pb("settings/text_summary", "\n".join(lines))
        hparams = {key: _as_hparam(value) for key, value in config.items() if value is not None}

        # TensorBoard averages the runs of one trial. The suffix keeps apart the runs whose folders
        # have one name.
        run_name = printable(self._path.resolve().parent.parent.name)
        trial_id = f"{run_name}, seed {config['seed']} ({secrets.token_hex(4)})"

        data = io.BytesIO()
        _write_event(data, file_version=_FILE_VERSION)
        for summary in (hparams_pb(hparams, trial_id), text, _layout()):
            _write_event(data, summary=summary)
        write_bytes(self._path.with_name(_SETTINGS_FILE_NAME), data.getvalue())

        if step:  # A TensorBoard that is already running reads only the newest file.
            self._write(step=step, summary=text)

    def scalars(self, row: Row) -> None:
        """Record a row's curves: every column but `step` and `seconds`, which have no `/`."""
        tags = [tag for tag in row if "/" in tag]
        values = [Summary.Value(tag=tag, simple_value=row[tag]) for tag in tags]
        self._write(step=int(row["step"]), summary=Summary(value=values))

    def picture(self, tag: str, image: Image.Image, step: int) -> None:
        png = io.BytesIO()
        image.quantize(_PICTURE_COLOURS).save(png, "PNG")
        encoded = Summary.Image(
            height=image.height,
            width=image.width,
            colorspace=_RGB,
            encoded_image_string=png.getvalue(),
        )
        value = Summary.Value(tag=tag, image=encoded)
        self._write(step=step, summary=Summary(value=[value]))

    def sync(self) -> dict[str, int]:
        """Put the events on disk, and return every file's length."""
        with self._path.open("ab") as stream:
            os.fsync(stream.fileno())
            return self._lengths | {self._path.name: stream.tell()}

    def _write(self, **fields: Any) -> None:
        with self._path.open("ab") as stream:
            _write_event(stream, **fields)


def _cut_back(files: list[Path], lengths: dict[str, int]) -> None:
    """Drop the events written after the checkpoint, at which the files had these lengths."""
    newest_at_checkpoint = max(lengths, default="")
    for path in files:
        if path.name in lengths:
            length = min(lengths[path.name], path.stat().st_size)
            os.truncate(path, length)
        elif path.name > newest_at_checkpoint:
            path.unlink()


def _timestamp_after(files: list[Path]) -> int:
    """The time for a new file's name: now, or later than in these names if need be.

    TensorBoard reads files in order of name, and another machine's clock may be behind.
    """
    timestamp = int(time.time())
    for path in files:
        earlier = int(path.stem.removeprefix(_PREFIX))
        timestamp = max(timestamp, earlier + 1)
    return timestamp


def _write_event(stream: BinaryIO, **fields: Any) -> None:
    event = Event(wall_time=time.time(), **fields)
    RecordWriter(stream).write(event.SerializeToString())


def _as_hparam(value: Any) -> bool | int | float | str:
    """A setting as one cell of the HParams table, which holds no lists or dicts."""
    if isinstance(value, bool | int | float | str):
        return value
    if not isinstance(value, list):
        return json.dumps(value)
    if len(value) > _LONGEST_LIST_SHOWN:
        return f"{value[0]} to {value[-1]} ({len(value)})"
    return ", ".join(map(str, value))


def _layout() -> Summary:
    """For the Custom Scalars tab: learned and optimal moves in one chart."""
    lines = layout_pb2.MultilineChartContent(tag=["eval/(learned|optimal)_moves"])
    chart = layout_pb2.Chart(title="learned and optimal", multiline=lines)
    category = layout_pb2.Category(title="moves", chart=[chart])
    layout = layout_pb2.Layout(category=[category])

    summary = Summary()
    value = summary.value.add(tag="custom_scalars__config__")
    value.metadata.plugin_data.plugin_name = "custom_scalars"
    value.tensor.dtype = DT_STRING
    value.tensor.string_val.append(layout.SerializeToString())
    return summary
