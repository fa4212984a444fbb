"""`pegs watch`."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from jumping_pegs.errors import PegsError, TooLargeError, counted
from jumping_pegs.exact.crossings.judging import best_known_choices
from jumping_pegs.exact.crossings.rows import relies_on_best_known
from jumping_pegs.exact.move_analysis import optimal_choices
from jumping_pegs.exact.reference import distances
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.loading import load_puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.utils.outputs import PICTURE
from pegs_agents.agent import Agent, Trajectory, as_batch, training_puzzles
from pegs_experiments.cli import options
from pegs_experiments.cli.output import Outputs, arrow, reference_sentence
from pegs_experiments.cli.progress import showing_progress
from pegs_experiments.evaluation.lookup import load_agent
from pegs_experiments.evaluation.scoring import play_once
from pegs_experiments.evaluation.suite import choose_puzzles, require_readable
from pegs_experiments.formatting import text_table

if TYPE_CHECKING:
    from rich.text import Text

_MAX_CELLS = 128
_LONGEST_DELAY = 60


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
    force: options.Force = False,
    rules: options.Rules,
    code: dict[str, Any],
) -> None:
    """Animate an agent, with its preferences beside the optimal moves.

    The optimal moves are shown on boards of up to 128 cells. A .gif plays the episode, and a .png
    shows all its boards.
    """
    if not 0 <= delay <= _LONGEST_DELAY:
        raise PegsError(f"--delay must be from 0 to {_LONGEST_DELAY} seconds, not {delay}")
    paths = out or []
    for path in paths:
        if path.suffix.lower() not in (".gif", ".png"):
            raise PegsError(f"--out must end in .gif or .png, not {path.name}")
    outputs = Outputs([(path, PICTURE) for path in paths], force=force)

    with showing_progress():
        agent = load_agent(run, weights=weights, seed=seed, **code)

    if puzzle is None:
        loaded = load_puzzle(_default_puzzle(agent, board, rules), **rules)
    else:
        loaded = load_puzzle(puzzle, **rules)
    require_readable(agent, [loaded])
    if loaded.cells > _MAX_CELLS:
        raise TooLargeError(f"watch shows up to {_MAX_CELLS} cells; use evaluate for {loaded}")
    from_board = loaded.starting_from(board)

    with showing_progress():
        trajectory = play_once(agent, loaded, board, seed)
        distances(from_board)  # Search now, while progress is shown. The frames reuse the result.
        for path in paths:
            outputs.write(path, _picture(path, from_board, trajectory.moves, delay))

    _show(_frames(agent, loaded, from_board, trajectory), delay)


def _default_puzzle(agent: Agent, board: str | None, rules: options.Rules) -> Puzzle:
    """The puzzle that `--from` is a board of, or else the agent's largest training puzzle."""
    if board is not None:
        return choose_puzzles(agent, None, board, rules)[0]
    return max(training_puzzles(agent), key=lambda puzzle: puzzle.cells, default=Puzzle("3-3"))


def _show(frames: Iterator["Text"], delay: float) -> None:
    """Animate the frames in a terminal. Elsewhere, print them one after another."""
    from rich.console import Console
    from rich.live import Live

    console = Console(highlight=False)
    if console.is_terminal:
        with Live(console=console, auto_refresh=False) as live:
            for frame in frames:
                live.update(frame, refresh=True)
                time.sleep(delay)
    else:
        for frame in frames:
            print(frame.plain, end="\n\n")


def _frames(
    agent: Agent, puzzle: Puzzle, from_board: Puzzle, trajectory: Trajectory
) -> Iterator["Text"]:
    """The board and a table of its legal moves before each move, and then the final board.

    The agent is asked about `puzzle`. `from_board` is that puzzle with the episode's own start.
    """
    from pegs_experiments.cli.boards import board_text  # Loads Pillow.

    game = Game(puzzle, from_board.start)
    optimal_at_each_step = optimal_choices(from_board, trajectory.moves)
    show_scores = _can_show_scores(agent, from_board)

    for number, played in enumerate(trajectory.moves, 1):
        moves = game.legal_moves()
        optimal = next(optimal_at_each_step)
        heading = "optimal"
        if optimal is None and relies_on_best_known(puzzle):
            optimal = best_known_choices(game)
            heading = "best known"

        scores = None
        if show_scores:
            boards, legal = as_batch(game, moves)
            scores = agent.scores(puzzle, boards, legal)[0].tolist()

        rows = []
        for action, move in moves.items():
            row: dict[str, Any] = {"move": arrow(move)}
            if scores is not None:
                row[str(agent.score_name)] = scores[action]
            row[heading] = _optimal_mark(move, optimal)
            row["played"] = "<" if move == played else ""
            rows.append(row)

        yield board_text(game).append(f"\nMove {number}\n{text_table(rows)}")
        game.play(played)

    ending = f"Failed ({trajectory.failure}) after" if trajectory.failure else "Solved in"
    length = counted(len(trajectory.moves), "move")
    verdict = f"{ending} {length}. {reference_sentence(from_board)}".rstrip()
    yield board_text(game).append(f"\n{verdict}")


def _can_show_scores(agent: Agent, puzzle: Puzzle) -> bool:
    if not agent.score_name:
        return False
    if agent.stateful:
        return False  # Asking for its scores would disturb its state.
    if agent.learned:
        return True
    # The exact player's scores are distances, which only a puzzle small enough to search has.
    return distances(puzzle) is not None


def _optimal_mark(move: Move, optimal: list[Move] | None) -> str:
    if optimal is None:
        return "unknown"
    return "yes" if move in optimal else ""


def _picture(path: Path, puzzle: Puzzle, moves: list[Move], delay: float) -> bytes:
    from jumping_pegs.drawing import solution_gif, solution_picture  # Loads Pillow.
    from jumping_pegs.puzzle.picture import png

    if path.suffix.lower() == ".png":
        return png(solution_picture(puzzle, moves))
    return solution_gif(puzzle, moves, delay)
