"""A run's TensorBoard events.

They are written in the caller's thread. SummaryWriter's background thread would hide a full
disk, and would leave a checkpoint unsure of which events it covers.
"""

import io
import json
import os
import time
from pathlib import Path
from typing import Any

from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary

from pegs_experiments.runs.metrics import Row

_PREFIX = "events.out.tfevents."
_LAYOUT = {"moves": {"learned and optimal": ["Multiline", ["eval/(learned|optimal)_moves"]]}}


class EventFile:
    """One new event file, which takes over at `first_step`.

    Older files are cut back to their `lengths` at the checkpoint, so each step is on disk once.
    """

    def __init__(self, folder: Path, first_step: int, lengths: dict[str, int]) -> None:
        folder.mkdir(exist_ok=True)
        older = sorted(folder.glob(_PREFIX + "*.pegs"))
        self._lengths = {path.name: lengths[path.name] for path in older if path.name in lengths}
        for path in older:
            if path.name in lengths:
                os.truncate(path, min(lengths[path.name], path.stat().st_size))
            else:
                path.unlink()
        # TensorBoard reads files in order of name, and another machine's clock may be behind.
        stamp = max([int(time.time())] + [int(path.name.split(".")[3]) + 1 for path in older])
        self._path = folder / f"{_PREFIX}{stamp}.pegs"
        self._write(file_version="brain.Event:2")
        # This tells a TensorBoard that is already running to forget the steps cut off above.
        self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def settings(self, config: dict[str, Any], step: int = 0) -> None:
        lines = (f"    {key} = {json.dumps(value)}" for key, value in config.items())
        self._write(step=step, summary=summary.text("settings", "\n".join(lines)))
        self._write(step=step, summary=summary.custom_scalars(_LAYOUT))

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
            RecordWriter(stream).write(Event(wall_time=time.time(), **fields).SerializeToString())
