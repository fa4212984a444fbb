"""The compiled loops that reset, step and observe a batch of games."""

from functools import cache
from typing import NamedTuple

import numpy as np

from jumping_pegs.env.rewards import Reward
from jumping_pegs.puzzle.compiled_rules import draw, find_holes, mover, wander
from jumping_pegs.puzzle.geometry import MoveTable
from jumping_pegs.utils.jit import compiled, inlined

_at = np.uint64  # An unsigned index spares Numba's test for a negative one.


def as_records(array: np.ndarray) -> np.ndarray:
    """The last axis as one value, which a kernel copies in one go."""
    return array.view(_record(array.dtype, array.shape[-1]))[..., 0]


@cache
def _record(kind: np.dtype, length: int) -> np.dtype:
    return np.dtype([("values", kind, length)])


class Puzzles(NamedTuple):
    """A task's puzzles. Their tables are stacked, each beginning at its `first_row`."""

    table: MoveTable
    backward: MoveTable
    first_row: np.ndarray
    starts: np.ndarray
    goals: np.ndarray


class Plans(NamedTuple):
    """How episodes begin. Games that have been set differently follow different plans."""

    of_game: np.ndarray
    limits: np.ndarray
    """`[plan, puzzle]`: the step limit."""
    scramble: np.ndarray
    shuffled: np.ndarray
    first_listed: np.ndarray
    """`[plan]`: where its listed boards begin, and so where those of the plan before it end."""
    listed_puzzles: np.ndarray
    listed_boards: np.ndarray


class BatchState(NamedTuple):
    """The whole state of a batch, one row for each game."""

    puzzle: np.ndarray
    boards: np.ndarray
    holes: np.ndarray
    sources: np.ndarray
    """`[game, action]`: the cell that the action would move, or -1 if it is illegal."""
    misplaced: np.ndarray
    """How many cells differ from the goal."""
    steps: np.ndarray
    streams: np.ndarray


class Outcome(NamedTuple):
    """What one step did to each game."""

    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    illegal: np.ndarray
    solved: np.ndarray
    dead_end: np.ndarray


@inlined
def _survey(puzzles: Puzzles, games: BatchState, i: int) -> bool:
    """Put a game's holes in order, find its legal moves, and say whether there are any."""
    holes, slots = games.holes[i], puzzles.table.source.shape[1]
    for which in range(1, len(holes)):
        while which and holes[which - 1] > holes[which]:
            holes[which - 1], holes[which] = holes[which], holes[which - 1]
            which -= 1
    highest = -1
    for which in range(len(holes)):
        row = puzzles.first_row[games.puzzle[i]] + holes[which]
        for slot in range(slots):
            source = mover(puzzles.table, games.boards[i], row, slot)
            games.sources[i, which * slots + slot] = source
            highest = max(highest, source)
    return highest >= 0


@inlined
def _misplaced(board: np.ndarray, goal: np.ndarray) -> int:
    count = 0
    for cell in range(len(board)):
        count += board[cell] != goal[cell]
    return count


@inlined
def _shuffle(board: np.ndarray, goal: np.ndarray, cells: int, streams: np.ndarray, i: int) -> None:
    differs = False
    while not differs:
        for cell in range(1, cells):
            other = draw(streams, i, cell + 1)
            board[cell], board[other] = board[other], board[cell]
        differs = _misplaced(board, goal) > 0


@inlined
def _deal(puzzles: Puzzles, plans: Plans, games: BatchState, i: int) -> None:
    """Draw a game's puzzle and board. A scramble or a shuffle is never the goal."""
    board, holes, plan = games.boards[i], games.holes[i], plans.of_game[i]
    first, scramble = plans.first_listed[plan], plans.scramble[plan]
    if first < plans.first_listed[plan + 1]:
        chosen = first + draw(games.streams, i, plans.first_listed[plan + 1] - first)
        games.puzzle[i], source = plans.listed_puzzles[chosen], plans.listed_boards[chosen]
    else:
        if len(puzzles.goals) > 1 or scramble:
            games.puzzle[i] = draw(games.streams, i, len(puzzles.goals))
        source = (puzzles.goals if scramble else puzzles.starts)[games.puzzle[i]]
    for cell in range(len(board)):
        board[cell] = source[cell]
    row, goal = puzzles.first_row[games.puzzle[i]], puzzles.goals[games.puzzle[i]]
    if scramble:
        find_holes(board, holes)
        length = 1 + draw(games.streams, i, scramble)
        wander(puzzles.backward, row, board, holes, length, games.streams, i)
        if _misplaced(board, goal) == 0:
            wander(puzzles.backward, row, board, holes, 1, games.streams, i)
    if plans.shuffled[plan]:
        _shuffle(board, goal, puzzles.first_row[games.puzzle[i] + 1] - row, games.streams, i)


@compiled
def reset(
    puzzles: Puzzles,
    plans: Plans,
    games: BatchState,
    limits: np.ndarray,
    rows: np.ndarray,
    deal: bool,
) -> None:
    for i in rows:
        if deal:
            _deal(puzzles, plans, games, i)
        find_holes(games.boards[i], games.holes[i])
        games.misplaced[i] = _misplaced(games.boards[i], puzzles.goals[games.puzzle[i]])
        games.steps[i], limits[i] = 0, plans.limits[plans.of_game[i], games.puzzle[i]]
        _survey(puzzles, games, i)


@compiled
def step(
    puzzles: Puzzles,
    games: BatchState,
    limits: np.ndarray,
    reward: Reward,
    actions: np.ndarray,
    skip: np.ndarray,
    out: Outcome,
) -> None:
    slots = puzzles.table.source.shape[1]
    for i in range(len(actions)):
        if skip[i]:
            continue
        board, goal = games.boards[i], puzzles.goals[games.puzzle[i]]
        source = games.sources[i, actions[i]]
        if source >= 0:
            which = actions[i] // slots if actions[i] >= slots else 0
            target, peg = games.holes[i, which], board[source]
            board[target], board[source], games.holes[i, which] = peg, 0, source
            games.misplaced[i] += (goal[source] == peg) + (goal[target] == 0)
            games.misplaced[i] -= (goal[target] == peg) + (goal[source] == 0)
        can_move = _survey(puzzles, games, i)
        games.steps[i] += 1
        solved, limit = games.misplaced[i] == 0, limits[i]
        dead_end = not solved and not can_move
        out.reward[i] = reward.step + reward.goal * solved + reward.dead_end * limit * dead_end
        out.terminated[i] = solved or dead_end
        out.truncated[i] = games.steps[i] >= limit and not (solved or dead_end)
        out.illegal[i], out.solved[i], out.dead_end[i] = source < 0, solved, dead_end


@compiled
def step_freely(
    tables: tuple[np.ndarray, ...],
    games: tuple[np.ndarray, ...],
    limits: np.ndarray,
    rewards: tuple[float, ...],
    actions: np.ndarray,
    skip: np.ndarray,
    out: tuple[np.ndarray, ...],
) -> None:
    """`step` for one hole and no -only rule: every route is legal, and each cell has one.

    It takes plain tuples, which Numba unpacks much sooner than named ones.
    """
    routes, first_row, goals, sources = tables
    puzzles, boards, holes, cells, misplaced, steps, _ = games
    reward, terminated, truncated, illegal, solved, _ = out
    for i in range(_at(len(actions))):
        if skip[i]:
            continue
        puzzle, source, target = _at(puzzles[i]), cells[i, _at(actions[i])], _at(holes[i, 0])
        hole = target if source < 0 else _at(source)  # If illegal, the hole moves onto itself.
        peg, there, here = boards[i, hole], goals[puzzle, hole], goals[puzzle, target]
        boards[i, target] = peg
        boards[i, hole], holes[i, 0] = 0, hole
        wrong = misplaced[i] + (there == peg) + (here == 0) - (here == peg) - (there == 0)
        taken, done = steps[i] + 1, wrong == 0
        sources[i] = routes[_at(first_row[puzzle]) + hole]
        misplaced[i], steps[i], reward[i] = wrong, taken, rewards[0] + rewards[1] * done
        terminated[i] = solved[i] = done
        truncated[i], illegal[i] = (taken >= limits[i]) & (not done), source < 0


@compiled
def all_below(numbers: np.ndarray, bound: int) -> bool:
    outside = False
    for i in range(_at(len(numbers))):
        outside |= (numbers[i] < 0) | (numbers[i] >= bound)
    return not outside


@compiled
def observe_boards(
    boards: np.ndarray, pattern: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    for n in range(_at(len(rows))):
        for cell in range(_at(out.shape[1])):
            out[n, cell] = pattern[boards[_at(rows[n]), cell]]


@compiled
def observe_windows(
    games: tuple[np.ndarray, ...],
    first_row: np.ndarray,
    windows: np.ndarray,
    pattern: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
    unrolled: tuple[int, ...],
) -> None:
    """`windows` names the padding where there is no cell. A tuple's length is a constant."""
    puzzles, boards, holes = games
    for which in range(_at(out.shape[1])):
        for n in range(_at(len(rows))):
            i = _at(rows[n])
            row = _at(first_row[_at(puzzles[i])] + holes[i, which])
            for k in range(windows.shape[1] if len(unrolled) == 1 else len(unrolled)):
                out[n, which, _at(k)] = pattern[boards[i, windows[row, _at(k)]]]


@compiled
def observe_planes(
    games: BatchState,
    first_row: np.ndarray,
    places: np.ndarray,
    channel: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the boards to `out[n, plane, place]`, which shows the goals already."""
    for n in range(len(rows)):
        board, puzzle = games.boards[rows[n]], games.puzzle[rows[n]]
        for cell in range(first_row[puzzle + 1] - first_row[puzzle]):
            out[n, channel[board[cell]], places[first_row[puzzle] + cell]] = 1
