"""What an env shows of its task: the options that can be set while it runs, and its model."""

from typing import TYPE_CHECKING, Any

from jumping_pegs.env.task import FIXED, Task, require_settable

if TYPE_CHECKING:
    from jumping_pegs.env.transitions import Transitions


class TaskOptions:
    """What the single and the batched envs share. A new value takes effect at the next reset."""

    task: Task
    _transitions: "Transitions | None" = None

    @property
    def starts(self) -> Any:
        """`"standard"`, `"shuffled"`, or the list of start boards."""
        return self.task.starts

    @starts.setter
    def starts(self, value: Any) -> None:
        self._set_option("starts", value)

    @property
    def scramble(self) -> int:
        """The most random moves back from the goal at which an episode begins, or 0."""
        return self.task.scramble

    @scramble.setter
    def scramble(self, value: int) -> None:
        self._set_option("scramble", value)

    @property
    def max_steps(self) -> int | None:
        """The step limit, or None for each puzzle's default."""
        return self.task.max_steps

    @max_steps.setter
    def max_steps(self, value: int | None) -> None:
        self._set_option("max_steps", value)

    @property
    def P(self) -> "Transitions":
        """`P[state][action]` lists `(probability, next_state, reward, terminated)`.

        It needs the `index` observation. A state's entry is built when it is first read.
        """
        if not self.task.encoder.is_index:
            raise AttributeError('P needs observation="index"')
        if self._transitions is None or self._transitions.task is not self.task:
            from jumping_pegs.env.transitions import Transitions  # Loads Numba.

            self._transitions = Transitions(self.task)
        return self._transitions

    @property
    def pegs_task(self) -> Task:
        """`task`, under a name that no wrapper has, for `get_wrapper_attr`."""
        return self.task

    def __setattr__(self, name: str, value: Any) -> None:
        """Refuse the other options, since setting one would change nothing."""
        if name in FIXED:
            require_settable(name)
        super().__setattr__(name, value)

    def _set_option(self, name: str, value: Any) -> None:
        raise NotImplementedError
