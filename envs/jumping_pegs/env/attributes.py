"""The options of a running environment, as its attributes."""

from typing import Any

from jumping_pegs.env.task import CHANGEABLE, FIXED, Task, require_settable


def _option(name: str) -> property:
    def read(self: "TaskAttributes") -> Any:
        if name in vars(self):
            return vars(self)[name]
        if name not in (options := self.task.options()):
            raise AttributeError(f"{type(self).__name__} does not keep its {name}")
        return options[name]

    def write(self: "TaskAttributes", value: Any) -> None:
        if name in FIXED and not type(self).__module__.startswith(("jumping_pegs", "pegs_agents")):
            vars(self)[name] = value  # Somebody's subclass may have a `goal` of its own.
            return
        require_settable(name)
        self._change(name, value)

    return property(read, write)


class TaskAttributes:
    """Setting `starts`, `scramble` or `max_steps` takes effect. Other options are refused."""

    task: Task

    def _change(self, name: str, value: Any) -> None:
        raise NotImplementedError


for _name in (*CHANGEABLE, *FIXED):
    setattr(TaskAttributes, _name, _option(_name))
