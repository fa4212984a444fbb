"""The options of a running environment, as its attributes."""

from typing import Any

from jumping_pegs.env.task import CHANGEABLE, FIXED, Task, require_settable

_OUR_PACKAGES = ("jumping_pegs", "pegs_agents")


class TaskAttributes:
    """Gives an environment a property for each option of its task.

    Setting `starts`, `scramble` or `max_steps` takes effect. Setting any other option is refused.
    """

    task: Task
    times_read = 0
    """How often its puzzle, board or mask has been asked for. Scoring, which plays in a copy, sees
    by this that a policy has looked at the wrong game."""

    def _change(self, name: str, value: Any) -> None:
        """Apply a new value of one of the `CHANGEABLE` options."""
        raise NotImplementedError


def _option_property(name: str) -> property:
    """The property through which one option is read and set."""

    def read(self: TaskAttributes) -> Any:
        if name in vars(self):
            return vars(self)[name]
        options = self.task.options()
        if name not in options:
            raise AttributeError(f"{type(self).__name__} does not keep its {name}")
        return options[name]

    def write(self: TaskAttributes, value: Any) -> None:
        is_user_subclass = not type(self).__module__.startswith(_OUR_PACKAGES)
        if is_user_subclass and name in FIXED:
            # The subclass may use the name for an attribute of its own, such as `goal`.
            vars(self)[name] = value
            return
        require_settable(name)
        self._change(name, value)

    return property(read, write)


for _name in (*CHANGEABLE, *FIXED):
    setattr(TaskAttributes, _name, _option_property(_name))
