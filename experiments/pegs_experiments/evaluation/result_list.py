"""The list of results that `evaluate` returns."""

from pathlib import Path

from pegs_experiments.evaluation.results import Result, results_html
from pegs_experiments.evaluation.saved import save_results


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

    def save(self, file: str | Path, name: str | None = None, seed: int = 0) -> None:
        """Write every game's outcome to a file that `pegs report` reads without your code.

        Args:
            file: the JSON file to write.
            name: what reports call the method; by default the file's name without its suffix.
                Files of one name are the seeds of one method.
            seed: the seed that the agent was trained with.

        Raises:
            PegsError: if there are no games to save, `file` is a folder or one of a run's own
                files or holds anything but outcomes of this name and seed, or
                `name` or `seed` is not valid.
            TooLargeError: if the file would be larger than 256 MiB.
        """
        save_results(self, file, name, seed)

    def _repr_html_(self) -> str:
        return results_html(self)
