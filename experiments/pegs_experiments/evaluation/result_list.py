"""The list of results that `evaluate` returns."""

from pathlib import Path

from jumping_pegs.utils.outputs import output_path
from jumping_pegs.utils.writing import write_bytes
from pegs_experiments.evaluation.results import Result, results_html
from pegs_experiments.evaluation.saved import results_as_bytes


class Results(list[Result]):
    """The list of `Result`s that `evaluate` returns.

    It can be saved, and a notebook shows it as a table. Adding a list to it with `+` gives
    `Results` again, so that several evaluations can go into one file.

    Example:
        >>> from pegs_experiments import evaluate
        >>> results = evaluate("pretrained", "2-2") + evaluate("pretrained", "3-3")
        >>> [result.moves for result in results]
        [8, 15]
        >>> results.save("outcomes.json", name="PPO")
    """

    def __add__(self, other: list[Result]) -> "Results":  # type: ignore[override]
        return Results([*self, *other])

    def save(
        self, file: str | Path, name: str | None = None, seed: int = 0, *, force: bool = False
    ) -> None:
        """Write every episode's outcome to a file that `pegs report` reads without your code.

        A report joins files of one name and seed, so each size or search may have its own. If two
        cover the same puzzle, it uses the one with more episodes. If they disagree about an
        episode, it shows them as two methods.

        Args:
            file: the JSON file to write.
            name: what reports call the method; by default the file's name without its suffix.
                Files of one name are the seeds of one method.
            seed: the seed that the agent was trained with.
            force: replace the file if it exists.

        Raises:
            PegsError: if there are no episodes to save; if `file` exists and `force` is not given,
                or it belongs to a run; or if `name` or `seed` is not valid.
            TooLargeError: if the file would be larger than 256 MiB.
        """
        path = output_path(file, force=force)
        if name is None:
            name = path.stem
        write_bytes(path, results_as_bytes(self, name, seed))

    def _repr_html_(self) -> str:
        return results_html(self)
