"""`pegs watch`."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from jumping_pegs.errors import PegsError, TooLargeError, counted
from jumping_pegs.exact.reference import distances, optimal_choices, reference
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import load_puzzle
from jumping_pegs.puzzle.rules import Game, Move
from pegs_agents.agent import Agent, Attempt, as_batch, training_puzzles
from pegs_experiments.cli import options
from pegs_experiments.cli.output import Outputs, arrow
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.evaluation.lookup import load_agent
from pegs_experiments.evaluation.scoring import play_once
from pegs_experiments.evaluation.suite import choose_puzzles, require_readable
from pegs_experiments.formatting import text_table

if TYPE_CHECKING:
    from rich.text import Text

_MOST_CELLS = 128


@options.with_own_code
@options.with_rules
def watch(
    run: options.Player,
    puzzle: Annotated[str | None, Argument(metavar="PUZZLE", help=options.PUZZLE_HELP)] = None,
    out: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Save the solution as a .gif or a .png.")
    ] = None,
    board: options.From = None,
    delay: Annotated[float, Option(help="Seconds between moves.")] = 0.4,
    weights: options.Weights = "best",
    seed: options.Seed = 0,
    *,
    rules: options.Rules,
    code: dict[str, Any],
) -> None:
    """Animate an agent, with its preferences beside the optimal moves."""
    from rich.console import Console
    from rich.live import Live

    if not 0 <= delay <= 60:
        raise PegsError(f"--delay must be from 0 to 60 seconds, not {delay}")
    for path in out or ():
        if path.suffix.lower() not in (".gif", ".png"):
            raise PegsError(f"--out must end in .gif or .png, not {path.name}")
    outputs = Outputs(out or ())
    with showing_progress():
        agent = load_agent(run, weights=weights, seed=seed, **code)
    largest = max(training_puzzles(agent), key=lambda each: each.cells, default=Puzzle("3-3"))
    if puzzle is None and board is not None:
        largest = choose_puzzles(agent, None, board, rules)[0]
    loaded = load_puzzle(largest if puzzle is None else puzzle, **rules)
    require_readable(agent, [loaded])
    if loaded.cells > _MOST_CELLS:
        raise TooLargeError(f"watch shows up to {_MOST_CELLS} cells; use evaluate for {loaded}")
    posed = loaded.starting_from(board)
    with showing_progress():
        attempt = play_once(agent, loaded, board, seed)
        distances(posed)
        for path in out or ():
            outputs.write(path, _drawn(path, posed, attempt.moves, delay))
    console = Console(highlight=False)
    if console.is_terminal:
        with Live(console=console, auto_refresh=False) as live:
            for frame in _frames(agent, loaded, posed, attempt):
                live.update(frame, refresh=True)
                time.sleep(delay)
    else:
        for frame in _frames(agent, loaded, posed, attempt):
            print(frame.plain, end="\n\n")


def _frames(agent: Agent, puzzle: Puzzle, posed: Puzzle, attempt: Attempt) -> Iterator["Text"]:
    from pegs_experiments.cli.boards import board_text  # Loads Pillow.

    game, choices = Game(puzzle, posed.start), optimal_choices(posed, attempt.moves)
    # Asking an agent with state would disturb it, and the exact player's scores are distances.
    rated = agent.score_name and not agent.stateful and (agent.learned or distances(posed))
    for number, played in enumerate(attempt.moves, 1):
        moves, optimal = game.legal_moves(), next(choices)
        scores = agent.scores(puzzle, *as_batch(game, moves))[0].tolist() if rated else []
        rows = [
            {
                "move": arrow(move),
                **({str(agent.score_name): scores[action]} if rated else {}),
                "optimal": "unknown" if optimal is None else "yes" * (move in optimal),
                "played": "<" * (move == played),
            }
            for action, move in moves.items()
        ]
        yield board_text(game).append(f"\nMove {number}\n{text_table(rows)}")
        game.play(played)
    optimum, count = reference(posed).optimum, len(attempt.moves)
    ending = f"Failed ({attempt.failure}) after" if attempt.failure else "Solved in"
    fewest = "" if optimum is None else f" The fewest possible is {optimum}."
    yield board_text(game).append(f"\n{ending} {counted(count, 'move')}.{fewest}")


def _drawn(path: Path, puzzle: Puzzle, moves: list[Move], delay: float) -> bytes:
    from jumping_pegs.drawing import solution_gif, solution_picture  # Loads Pillow.
    from jumping_pegs.puzzle.picture import png

    if path.suffix.lower() == ".png":
        return png(solution_picture(puzzle, moves))
    return solution_gif(puzzle, moves, delay)
