"""What the Gymnasium and the SB3 vector environment share: their sub-envs, seen one by one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from gymnasium.spaces import Discrete

from jumping_pegs.env.options import TaskOptions
from jumping_pegs.env.starts import Position
from jumping_pegs.env.task import CHANGEABLE, Task, require_settable
from jumping_pegs.errors import PegsError
from jumping_pegs.puzzle.definition import Puzzle

_NO_STATE = 'only a single env has get_state and set_state; give make_vec vectorization_mode="sync"'


class VectorEnvBase(TaskOptions):
    """A batch of sub-envs with the attributes of single environments."""

    render_mode: str | None

    def _make_batch(self, task: Task, size: int) -> None:
        from jumping_pegs.env.batch import Batch  # Loads Numba.

        self.task = task
        self.batch = Batch(task, size)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.batch.size} sub-envs of {self.task!r})"

    @property
    def boards(self) -> np.ndarray:
        """`[env, cell]`: a copy of the coded boards, with 0 for a hole and the colours from 1.

        The boards of smaller puzzles are padded with one more than the last colour's code.
        """
        return self.batch.boards()

    def action_masks(self) -> np.ndarray:
        """`[env, action]`: whether the action is legal."""
        return self.batch.masks()

    def get_state(self) -> NoReturn:
        raise PegsError(_NO_STATE)

    def set_state(self, state: object) -> NoReturn:
        raise PegsError(_NO_STATE)

    def has_wrapper_attr(self, name: str) -> bool:
        """Whether the env has this attribute."""
        return hasattr(self, name)

    def get_wrapper_attr(self, name: str) -> Any:
        """An attribute of the whole env. Of an option that differs, the first sub-env's value."""
        return getattr(self, name)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Give every sub-env the same value of an attribute, and return True. `force` is ignored.

        Raises:
            PegsError: for a bad value, an option that cannot change, or a misspelt option.
        """
        value_of_env = dict.fromkeys(range(self.batch.size), value)
        self._set_each(name, value_of_env)
        return True

    def _set_option(self, name: str, value: Any) -> None:
        self.set_wrapper_attr(name, value)

    def _set_each(self, name: str, value_of_env: Mapping[int, Any]) -> None:
        """Set an attribute of some sub-envs. If any value is refused, nothing changes."""
        require_settable(name)
        if name in CHANGEABLE:
            self._change_tasks(name, value_of_env)
        else:
            self._set_shared(name, value_of_env)

    def _change_tasks(self, name: str, value_of_env: Mapping[int, Any]) -> None:
        """Change an option of some sub-envs. Equal tasks and values give one shared new task."""
        tasks = list(self.batch.tasks)
        changed: dict[tuple[Task, int], Task] = {}
        for index, value in value_of_env.items():
            key = (tasks[index], id(value))  # A list of boards cannot be hashed.
            if key not in changed:
                changed[key] = tasks[index].changed(name, value)
            tasks[index] = changed[key]

        self.batch.follow(tasks)
        self.task = tasks[0]

    def _set_shared(self, name: str, value_of_env: Mapping[int, Any]) -> None:
        """Set an attribute that is no option. The env holds it once, so all sub-envs must agree."""
        first, *others = value_of_env.values()
        is_for_every_env = len(value_of_env) >= self.batch.size
        is_one_value = all(other is first for other in others)
        if not (is_for_every_env and is_one_value):
            raise AttributeError(f"the sub-envs of a batch share their {name}")
        setattr(self, name, first)

    def _sub_envs(self, rows: Iterable[int] | None = None) -> list["SubEnv"]:
        if rows is None:
            rows = range(self.batch.size)
        return [SubEnv(self, row) for row in rows]

    def _requested_starts(self, options: Mapping[str, Any]) -> list[Position | None]:
        """`[env]`: the position that the `options` of `reset` ask for, or None.

        Their `board` is either one board for all sub-envs, or a list with one for each.
        """
        size = self.batch.size
        if not _is_several_boards(options.get("board")):
            return [self.task.requested_start(options)] * size

        boards = options["board"]
        if len(boards) != size:
            raise PegsError(f"expected one board or {size}, not {len(boards)}")
        return [self.task.requested_start({**options, "board": board}) for board in boards]

    def _reset_envs(self, rows: np.ndarray, starts: Sequence[Position | None]) -> None:
        """Reset the sub-envs in `rows`, each at `starts[index]`, or at a drawn start for None."""
        if any(starts):
            rows_by_start: dict[Position | None, list[int]] = {}
            for row in rows.tolist():
                rows_by_start.setdefault(starts[row], []).append(row)
            for start, group in rows_by_start.items():
                self.batch.reset(np.asarray(group), start)
        else:
            self.batch.reset(rows)
        self._render_if_human()

    def _render_if_human(self) -> None:
        if self.render_mode == "human":
            for env in self._sub_envs():
                env.render()


def _is_several_boards(boards: Any) -> bool:
    """Whether this is a list of boards. One coded board is a flat array too, but of numbers."""
    if not isinstance(boards, np.ndarray):
        return isinstance(boards, list | tuple)
    holds_text_or_objects = boards.dtype.kind in "UO"
    if holds_text_or_objects:
        return boards.ndim == 1
    return boards.ndim == 2


class SubEnv:
    """One sub-env, made to look like a single env for `get_attr`, `call` and `env_method`.

    An attribute that is not defined here is read from the whole vector env.
    """

    def __init__(self, env: VectorEnvBase, row: int) -> None:
        self._env = env
        self._row = row
        self.task = env.batch.tasks[row]

    def __getattr__(self, name: str) -> Any:
        owner = self.task if name in CHANGEABLE else self._env
        return getattr(owner, name)

    @property
    def puzzle(self) -> Puzzle:
        index, _ = self._env.batch.position(self._row)
        return self.task.puzzles[index]

    @property
    def board(self) -> str:
        _, codes = self._env.batch.position(self._row)
        return self.puzzle.decode(codes)

    @property
    def observation_space(self) -> Any:
        return self.task.encoder.space()

    @property
    def action_space(self) -> Any:
        return Discrete(self.task.actions)

    def action_masks(self) -> np.ndarray:
        return self._env.batch.state.sources[self._row] >= 0

    def render(self, mode: str | None = None) -> Any:
        from jumping_pegs.drawing import render  # Loads Pillow.

        _, codes = self._env.batch.position(self._row)
        return render(mode or self._env.render_mode, self.puzzle, codes, self.task.puzzles)

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self, name)

    def call(self, name: str, *arguments: Any, **options: Any) -> Any:
        """The result of one of this sub-env's methods, or the value of one of its attributes.

        A method of the whole vector env is refused, because it would act on every sub-env.
        """
        found = getattr(self, name)
        if not callable(found):
            return found
        if name in ("get_state", "set_state"):
            raise PegsError(_NO_STATE)
        if name not in vars(SubEnv):
            raise AttributeError(f"the sub-envs of a batch have no method {name}")
        return found(*arguments, **options)
