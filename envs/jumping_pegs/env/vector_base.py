"""What the Gymnasium and the SB3 vector environment share: their games, seen one by one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from jumping_pegs.env.attributes import TaskAttributes
from jumping_pegs.env.single import checked_render_mode
from jumping_pegs.env.starts import Position
from jumping_pegs.env.task import CHANGEABLE, Task, require_settable
from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.definition import Puzzle


class VectorEnvBase(TaskAttributes):
    """A batch of games with the attributes of single environments."""

    render_mode: str | None

    def _make_batch(self, size: int, render_mode: str | None, options: dict[str, Any]) -> None:
        from jumping_pegs.env.batch import Batch  # Loads Numba.

        self.render_mode, self.task = checked_render_mode(render_mode), Task(**options)
        self.batch = Batch(self.task, size)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.batch.size} games of {self.task!r})"

    @property
    def boards(self) -> np.ndarray:
        """`[env, cell]`: the coded boards. One more than the last colour's code pads short ones."""
        return self.batch.games.boards[:, :-1].copy()

    def action_masks(self) -> np.ndarray:
        """`[env, action]`: whether the action is legal."""
        return self.batch.masks()

    def has_wrapper_attr(self, name: str) -> bool:
        return hasattr(self, name)

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self, name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Give every game the same value."""
        self._set_each(name, dict.fromkeys(range(self.batch.size), value))
        return True

    def _change(self, name: str, value: Any) -> None:
        self.set_wrapper_attr(name, value)

    def _set_each(self, name: str, values: Mapping[int, Any]) -> None:
        """Set an attribute of some games. If any value is refused, nothing changes."""
        require_settable(name)
        if name not in CHANGEABLE:
            first, *others = values.values()
            if len(values) < self.batch.size or any(other is not first for other in others):
                raise AttributeError(f"the games of a batch share their {name}")
            setattr(self, name, first)
            return
        tasks, made = list(self.batch.tasks), dict[object, Task]()
        for game, value in values.items():
            key = (tasks[game], id(value))
            tasks[game] = made[key] = made.get(key) or tasks[game].changed(name, value)
        self.batch.follow(tasks)
        self.task = tasks[0]

    def _games(self, rows: Iterable[int] | None = None) -> list["GameOfBatch"]:
        return [
            GameOfBatch(self, row) for row in (range(self.batch.size) if rows is None else rows)
        ]

    def _chosen_starts(self, options: Mapping[str, Any]) -> list[Position | None]:
        """What `reset` options ask of each game: `board` is one for all, or a list of one each."""
        boards, size = options.get("board"), self.batch.size
        several = isinstance(boards, list | tuple) or (
            isinstance(boards, np.ndarray) and boards.ndim == 1 + (boards.dtype.kind not in "UO")
        )
        if not several:
            return [self.task.chosen_start(options)] * size
        if len(options["board"]) != size:
            raise PegsError(f"expected one board or {size}, not {len(options['board'])}")
        return [self.task.chosen_start({**options, "board": board}) for board in options["board"]]

    def _reset_games(self, rows: np.ndarray, starts: Sequence[Position | None]) -> None:
        groups: dict[Position | None, Any] = {}
        for row in rows.tolist() if any(starts) else ():
            groups.setdefault(starts[row], []).append(row)
        for start, group in (groups or {None: rows}).items():
            self.batch.reset(np.asarray(group), start)
        self._render_for_people()

    def _render_for_people(self) -> None:
        for game in self._games() if self.render_mode == "human" else ():
            game.render()


class GameOfBatch:
    """One game, as `get_attr`, `call` and `env_method` see it. Other names are the batch's."""

    def __init__(self, env: VectorEnvBase, row: int) -> None:
        self._env, self._row, self.task = env, row, env.batch.tasks[row]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.task if name in CHANGEABLE else self._env, name)

    @property
    def puzzle(self) -> Puzzle:
        return self.task.puzzles[self._env.batch.position(self._row)[0]]

    @property
    def board(self) -> str:
        return self.puzzle.decode(self._env.batch.position(self._row)[1])

    @property
    def observation_space(self) -> Any:
        return self.task.encoder.space()

    @property
    def action_space(self) -> Any:
        return Discrete(self.task.actions)

    def action_masks(self) -> np.ndarray:
        return self._env.batch.games.sources[self._row] >= 0

    def render(self, mode: str | None = None) -> Any:
        from jumping_pegs.drawing import render  # Loads Pillow.

        codes = self._env.batch.position(self._row)[1]
        return render(mode or self._env.render_mode, self.puzzle, codes, self.task.puzzles)

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self, name)

    def call(self, name: str, *arguments: Any, **options: Any) -> Any:
        """The result of one of this game's methods, or the value of one of its attributes."""
        found = getattr(self, name)
        if not callable(found):
            return found
        if name not in vars(GameOfBatch):
            raise AttributeError(f"the games of a batch have no method {name}")
        return found(*arguments, **options)
