"""A run's TensorBoard events.

They are written in the caller's thread. SummaryWriter's background thread would hide a full
disk, and would leave a checkpoint unsure of which events it covers.
"""

import io
import json
import os
import re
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

from pegs_experiments.runs.metrics import Row
from pegs_experiments.runs.storage import write_bytes

_PREFIX = "events.out.tfevents."
_OURS = re.compile(r"events\.out\.tfevents\.[0-9]+\.pegs")
_SETTINGS = f"{_PREFIX}0.settings"


class EventFile:
    """One new event file, which takes over at `first_step`.

    Older files are cut back to their `lengths` at the checkpoint, so each step is on disk once.
    """

    def __init__(self, folder: Path, first_step: int, lengths: dict[str, int]) -> None:
        folder.mkdir(exist_ok=True)
        older = sorted(path for path in folder.iterdir() if _OURS.fullmatch(path.name))
        self._lengths = {path.name: lengths[path.name] for path in older if path.name in lengths}
        for path in older:
            if path.name in lengths:
                os.truncate(path, min(lengths[path.name], path.stat().st_size))
            elif path.name > max(lengths, default=""):  # Ours, from after the checkpoint.
                path.unlink()
        # TensorBoard reads files in order of name, and another machine's clock may be behind.
        stamp = max([int(time.time())] + [int(path.name.split(".")[3]) + 1 for path in older])
        self._path = folder / f"{_PREFIX}{stamp}.pegs"
        self._write(file_version="brain.Event:2")
        # This tells a TensorBoard that is already running to forget the steps cut off above.
        self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def settings(self, config: dict[str, Any], step: int = 0) -> None:
        """Record the settings, as text and as HParams.

        TensorBoard keeps the first HParams that it reads. So they have a file of their own, which
        sorts first and is replaced whenever a run goes on.
        """
        lines = "\n".join(f"    {key} = {json.dumps(value)}" for key, value in config.items())
        text = text_pb("settings/text_summary", lines)
        flat = {key: value for key, value in config.items() if value is not None}
        flat = {
            k: v if isinstance(v, bool | int | float | str) else _brief(v) for k, v in flat.items()
        }
        data = io.BytesIO()
        _record(data, file_version="brain.Event:2")
        for each in (hparams_pb(flat), text, _layout()):
            _record(data, summary=each)
        write_bytes(self._path.with_name(_SETTINGS), data.getvalue())
        if step:  # A TensorBoard that is already running reads only the newest file.
            self._write(step=step, summary=text)

    def scalars(self, row: Row) -> None:
        values = [Summary.Value(tag=tag, simple_value=row[tag]) for tag in row if "/" in tag]
        self._write(step=int(row["step"]), summary=Summary(value=values))

    def picture(self, tag: str, image: Image.Image, step: int) -> None:
        png = io.BytesIO()
        image.quantize(32).save(png, "PNG")
        encoded = Summary.Image(
            height=image.height,
            width=image.width,
            colorspace=3,
            encoded_image_string=png.getvalue(),
        )
        self._write(step=step, summary=Summary(value=[Summary.Value(tag=tag, image=encoded)]))

    def sync(self) -> dict[str, int]:
        """Put the events on disk, and return every file's length."""
        with self._path.open("ab") as stream:
            os.fsync(stream.fileno())
            return self._lengths | {self._path.name: stream.tell()}

    def _write(self, **fields: Any) -> None:
        with self._path.open("ab") as stream:
            _record(stream, **fields)


def _record(stream: BinaryIO, **fields: Any) -> None:
    RecordWriter(stream).write(Event(wall_time=time.time(), **fields).SerializeToString())


def _brief(value: Any) -> str:
    if isinstance(value, list) and len(value) > 3:
        return f"{value[0]} to {value[-1]} ({len(value)})"
    return ", ".join(map(str, value)) if isinstance(value, list) else json.dumps(value)


def _layout() -> Summary:
    """For the Custom Scalars tab: learned and optimal moves in one chart."""
    lines = layout_pb2.MultilineChartContent(tag=["eval/(learned|optimal)_moves"])
    chart = layout_pb2.Chart(title="learned and optimal", multiline=lines)
    layout = layout_pb2.Layout(category=[layout_pb2.Category(title="moves", chart=[chart])])
    summary = Summary()
    value = summary.value.add(tag="custom_scalars__config__")
    value.metadata.plugin_data.plugin_name = "custom_scalars"
    value.tensor.dtype = DT_STRING
    value.tensor.string_val.append(layout.SerializeToString())
    return summary
