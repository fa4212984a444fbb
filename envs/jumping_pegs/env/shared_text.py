"""A text space whose observations come through the shared memory of `AsyncVectorEnv`.

That env reads the memory once, before any reset, and expects a view of it. For a plain `Text`
space it gets strings, which never change.
"""

from collections.abc import Sequence
from typing import Any

from gymnasium.spaces import Text
from gymnasium.vector.utils import read_from_shared_memory


class SharedText(Text):
    """A `Text` space whose values are read afresh from a vector env's shared memory."""


class _TextsInMemory(Sequence[str]):
    def __init__(self, space: Text, memory: Any, count: int) -> None:
        self._arguments = (space, memory, count)
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __deepcopy__(self, _: object) -> tuple[str, ...]:
        return self._read()

    def _read(self) -> Any:
        return read_from_shared_memory.dispatch(Text)(*self._arguments)


@read_from_shared_memory.register(SharedText)
def _view_of(space: Text, shared_memory: Any, n: int = 1) -> _TextsInMemory:
    return _TextsInMemory(space, shared_memory, n)
