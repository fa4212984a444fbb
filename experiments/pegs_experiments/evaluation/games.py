"""The one way that agents play: `play` for a game, and `play_games` for many.

A game is in a loop once it comes back to its *landmark*, the board that it had at the last step
whose number is a power of two (Brent's method). That settles it for an agent whose action depends
on the board alone. Any other agent must also keep repeating that cycle for a long time.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jumping_pegs._support import activity
from jumping_pegs.puzzle import Puzzle
from jumping_pegs.puzzle.rules import Game, Move, replay
from pegs_agents.agent import Agent, Attempt, Failure
from pegs_experiments.evaluation.sprinting import Sprinter

_REPEATED_STEPS = 1000
_CELLS_PER_BATCH = 2**18


@dataclass(frozen=True)
class Games:
    """What came of playing from some boards."""

    moves: np.ndarray
    """The steps that each game took, or -1 if it was not solved."""
    second_boards: np.ndarray
    """Each board after the first action."""
    solutions: list[list[Move] | None] | None = None
    """If they were asked for, the moves of each solved game."""


def play(agent: Agent, puzzle: Puzzle, board: str | bytes | None = None) -> Attempt:
    """Play greedily under the plain rules, from the start or `board`, to the goal or a failure."""
    game, limit = Game(puzzle, board), puzzle.step_limit
    agent.reset()
    choose, patience = agent.chooser(game), 0 if agent.repeatable else _REPEATED_STEPS
    sprinter = Sprinter.of(agent, game)
    taken: list[Move | None] = []
    landmark, marked_at, cycle = bytes(game.codes), 0, 0
    while not game.solved:
        if not (moves := game.legal_moves()):
            return _attempt(taken, "dead end")
        if len(taken) == limit:
            return _attempt(taken, "loop" if _repeats(taken, cycle, limit // 4) else "step limit")
        if not (sprinter and sprinter.run(taken, min(limit, max(1, 2 * marked_at)), landmark)):
            taken.append(move := moves.get(choose(moves)))
            if move:
                if sprinter:
                    sprinter.learn(move)
                game.shift(*move)
        step = len(taken)
        if game.codes == landmark:
            cycle = step - marked_at
            if _repeats(taken, cycle, patience):
                while not patience and len(taken) > cycle and taken[-1] == taken[-1 - cycle]:
                    taken.pop()  # Keep the cycle once.
                return _attempt(taken, "loop")
        if step.bit_count() == 1:
            landmark, marked_at = bytes(game.codes), step
            if step > _REPEATED_STEPS:
                activity.report(f"Playing {puzzle.short_name}, past move {step:,}")
    return _attempt(taken, None)


def play_games(
    agent: Agent, puzzle: Puzzle, boards: np.ndarray, keep_solutions: bool = False
) -> Games:
    """Play from each coded board: in turn if the agent keeps state, else side by side."""
    if not agent.stateful:
        return _side_by_side(agent, puzzle, boards, keep_solutions)
    attempts = []
    for number, board in enumerate(boards):
        activity.report(f"Playing {puzzle.short_name} from each start", number / len(boards))
        attempts.append(play(agent, puzzle, board.tobytes()))
    return replayed(puzzle, boards, attempts, keep_solutions)


def replayed(
    puzzle: Puzzle, boards: np.ndarray, attempts: Sequence[Attempt], keep_solutions: bool = False
) -> Games:
    """Take one attempt for each board, and check it against the plain rules."""
    steps, second_boards = np.full(len(attempts), -1), boards.copy()
    for i, (attempt, board) in enumerate(zip(attempts, map(bytes, boards), strict=True)):
        second_boards[i] = replay(puzzle, attempt.moves[: attempt.first_action_legal], board).codes
        if not attempt.failure and replay(puzzle, attempt.moves, board).solved:
            steps[i] = attempt.steps
    solutions = [a.moves if n >= 0 else None for a, n in zip(attempts, steps, strict=True)]
    return Games(steps, second_boards, solutions if keep_solutions else None)


def _repeats(taken: list[Move | None], cycle: int, steps: int) -> bool:
    """Whether each of the last `steps` moves is the one made a cycle earlier."""
    first = len(taken) - steps
    return 0 < cycle <= first and taken[first:] == taken[first - cycle : len(taken) - cycle]


def _attempt(taken: list[Move | None], failure: Failure | None) -> Attempt:
    moves = list(filter(None, taken))
    return Attempt(moves, failure, len(taken) - len(moves), 0, None not in taken[:1])


def _side_by_side(agent: Agent, puzzle: Puzzle, starts: np.ndarray, keep_solutions: bool) -> Games:
    """Games that meet on one board go on as one, where the agent must treat them alike."""
    from jumping_pegs.puzzle.compiled_rules import as_keys  # Loads Numba.

    boards, second_boards, goal = starts, starts, as_keys(puzzle.batch(puzzle.goal))[0]
    steps, playing = np.full(len(starts), -1), np.arange(len(starts))
    game_of, landmark, going = playing, as_keys(boards), np.ones(len(starts), bool)
    played: list[list[Move]] = [[] for _ in starts] if keep_solutions else []
    for step in range(puzzle.step_limit + 1):
        activity.report(
            f"Playing {puzzle.short_name}, move {step:,}", 1 - len(playing) / len(steps)
        )
        solved = as_keys(boards) == goal
        steps[playing[solved[game_of]]] = step
        going &= ~solved
        kept = np.flatnonzero(going)
        merged = np.arange(len(kept))
        if agent.repeatable:
            _, first, merged = np.unique(as_keys(boards[kept]), True, True)
            kept = kept[first]
        still = going[game_of]
        playing, game_of = playing[still], merged[np.cumsum(going)[game_of[still]] - 1]
        if not len(kept) or step == puzzle.step_limit:
            break
        landmark = as_keys(boards[kept]) if step.bit_count() <= 1 else landmark[kept]
        boards = boards[kept]
        going, moves = _step(agent, puzzle, boards)
        if agent.repeatable:
            going &= as_keys(boards) != landmark
        if step == 0:
            second_boards = starts.copy()
            second_boards[playing] = boards[game_of]
        if keep_solutions:
            for start, (source, target) in zip(playing, moves[game_of].tolist(), strict=True):
                played[start] += [(source, target)] * (source >= 0)
    if not keep_solutions:
        return Games(steps, second_boards)
    return Games(steps, second_boards, [None if steps[i] < 0 else m for i, m in enumerate(played)])


def _step(agent: Agent, puzzle: Puzzle, boards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Act on each board, in place. Return which had a legal move, and each move made, or -1."""
    from jumping_pegs.puzzle.compiled_rules import find_moves

    alive, made = np.zeros(len(boards), bool), np.full((len(boards), 2), -1, np.int16)
    size = _CELLS_PER_BATCH // puzzle.cells
    for first in range(0, len(boards), size):
        moves = find_moves(puzzle, boards[first : first + size])
        legal = moves.legal
        if len(rows := np.flatnonzero(legal.any(axis=1))):
            alive[first + rows] = True
            actions = agent.act(puzzle, moves.boards[rows], legal[rows])
            done = legal[rows, actions]
            rows, actions = rows[done], actions[done]
            made[first + rows] = np.stack(
                [moves.source[rows, actions], moves.target[rows, actions]], 1
            )
            boards[first + rows] = moves.after(rows, actions)
    return alive, made
