"""The compiled loops that reset, step and observe a batch of games.

A kernel fills arrays that its caller allocates. The named tuples below describe those arrays.
Boards are coded: 0 is a hole, the colours count from 1, and the next code pads a short board.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from jumping_pegs.env.rewards import Reward
from jumping_pegs.puzzle.compiled_rules import draw, find_holes, mover, wander
from jumping_pegs.puzzle.geometry import MoveTable
from jumping_pegs.utils.jit import compiled, inlined

# Numba tests each signed index in case it is negative. The hottest loops avoid that with this.
_unsigned = np.uint64

_SLIP_RESOLUTION = 2**32
"""The largest bound that `draw` takes."""


def as_records(array: np.ndarray) -> np.ndarray:
    """A view in which each row along the last axis is one value, which a kernel copies in one go.

    An array of shape `(n, 4)` becomes one of shape `(n,)`, whose items hold four numbers each.
    """
    record = _record_type(array.dtype, array.shape[-1])
    return array.view(record)[..., 0]


@cache
def _record_type(item_type: np.dtype, length: int) -> np.dtype:
    return np.dtype([("values", item_type, length)])


class Puzzles(NamedTuple):
    """A task's puzzles, which do not change as the games are played.

    A move table has a row for each cell, and the tables of all the puzzles are stacked. For the
    puzzles 1-1 and 2-2, with 3 and 5 cells, `first_row` is `[0, 3, 8]`, and cell 1 of 2-2 has the
    row `first_row[1] + 1`.
    """

    table: MoveTable
    backward: MoveTable
    """The moves that undo those of `table`."""
    first_row: np.ndarray
    """`[puzzle]`: where its rows begin. One more entry tells where the last puzzle's end."""
    starts: np.ndarray
    """`[puzzle, cell]`: the standard start, padded."""
    goals: np.ndarray
    """`[puzzle, cell]`: the goal, padded."""


class Plans(NamedTuple):
    """How episodes begin and how long they may last.

    A plan is one setting of `starts`, `scramble` and `max_steps`. All games follow the same plan
    until somebody sets those options for only some of them.
    """

    of_game: np.ndarray
    """`[game]`: the plan that it follows."""
    limits: np.ndarray
    """`[plan, puzzle]`: the step limit."""
    scramble: np.ndarray
    """`[plan]`: the most moves back from the goal, or 0 for no scramble."""
    shuffled: np.ndarray
    """`[plan]`: whether the start is shuffled."""
    first_listed: np.ndarray
    """`[plan]`: where its listed starts begin. They end at `first_listed[plan + 1]`."""
    listed_puzzles: np.ndarray
    """`[listed start]`: its puzzle."""
    listed_boards: np.ndarray
    """`[listed start, cell]`: its board, padded."""


class BatchState(NamedTuple):
    """The whole state of a batch, one row for each game.

    A game on the board `W_B` has the board `[1, 0, 2, 3]`, the holes `[1]` and the sources
    `[-1, 0, 2, -1]`: action 1 would move the peg in cell 0, and action 2 the peg in cell 2.
    """

    puzzle: np.ndarray
    """`[game]`: the index of its puzzle."""
    boards: np.ndarray
    """`[game, cell]`: the coded board. It always ends in at least one cell of padding."""
    holes: np.ndarray
    """`[game, hole]`: the empty cells, in reading order."""
    sources: np.ndarray
    """`[game, action]`: the cell that the action would move, or -1 if it is illegal."""
    misplaced: np.ndarray
    """`[game]`: how many cells differ from the goal."""
    steps: np.ndarray
    """`[game]`: how many steps the episode has taken."""
    streams: np.ndarray
    """`[game]`: the state of the random generator from which its starts and slips are drawn."""


class Outcome(NamedTuple):
    """What one step did. Each field has an entry for each game."""

    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    illegal: np.ndarray
    solved: np.ndarray
    dead_end: np.ndarray


@inlined
def _sort_holes(holes: np.ndarray) -> None:
    """An insertion sort, which is quick because a move puts only one hole out of order."""
    for unsorted in range(1, len(holes)):
        place = unsorted
        while place > 0 and holes[place - 1] > holes[place]:
            holes[place - 1], holes[place] = holes[place], holes[place - 1]
            place -= 1


@inlined
def _find_legal_moves(puzzles: Puzzles, games: BatchState, game: int) -> bool:
    """Put a game's holes in order and fill its row of `sources`. Returns whether it can move."""
    holes = games.holes[game]
    _sort_holes(holes)

    slots = puzzles.table.source.shape[1]
    highest_source = -1
    for hole in range(len(holes)):
        row = puzzles.first_row[games.puzzle[game]] + holes[hole]
        for slot in range(slots):
            source = mover(puzzles.table, games.boards[game], row, slot)
            games.sources[game, hole * slots + slot] = source
            highest_source = max(highest_source, source)
    return highest_source >= 0


@inlined
def _count_misplaced(board: np.ndarray, goal: np.ndarray) -> int:
    count = 0
    for cell in range(len(board)):
        if board[cell] != goal[cell]:
            count += 1
    return count


@inlined
def _change_in_misplaced(peg: int, goal_at_source: int, goal_at_target: int) -> int:
    """How many more cells differ from the goal once a peg has moved from source to target.

    Only those two cells change. The comparisons are added up as numbers, which keeps branches out
    of the hottest loop.
    """
    right_before = (goal_at_source == peg) + (goal_at_target == 0)
    right_after = (goal_at_source == 0) + (goal_at_target == peg)
    return right_before - right_after


@inlined
def _choose_puzzle_and_board(puzzles: Puzzles, plans: Plans, games: BatchState, game: int) -> None:
    """Give a game its puzzle, and a listed board, the standard start, or a goal to scramble."""
    plan = plans.of_game[game]
    first_listed = plans.first_listed[plan]
    listed_count = plans.first_listed[plan + 1] - first_listed

    if listed_count > 0:
        chosen = first_listed + draw(games.streams, game, listed_count)
        games.puzzle[game] = plans.listed_puzzles[chosen]
        original = plans.listed_boards[chosen]
    elif plans.scramble[plan]:
        games.puzzle[game] = draw(games.streams, game, len(puzzles.goals))
        original = puzzles.goals[games.puzzle[game]]
    else:
        if len(puzzles.goals) > 1:
            games.puzzle[game] = draw(games.streams, game, len(puzzles.goals))
        original = puzzles.starts[games.puzzle[game]]

    board = games.boards[game]
    for cell in range(len(board)):
        board[cell] = original[cell]


@inlined
def _scramble(puzzles: Puzzles, games: BatchState, game: int, most_moves: int) -> None:
    """Walk a game back from its goal by 1 to `most_moves` random moves.

    A walk that ends on the goal again takes one more move.
    """
    puzzle = games.puzzle[game]
    first_row = puzzles.first_row[puzzle]
    board = games.boards[game]
    holes = games.holes[game]
    find_holes(board, holes)

    length = 1 + draw(games.streams, game, most_moves)
    wander(puzzles.backward, first_row, board, holes, length, games.streams, game)
    if _count_misplaced(board, puzzles.goals[puzzle]) == 0:
        wander(puzzles.backward, first_row, board, holes, 1, games.streams, game)


@inlined
def _shuffle(puzzles: Puzzles, games: BatchState, game: int) -> None:
    """A Fisher-Yates shuffle of a game's board, repeated until it is not the goal."""
    puzzle = games.puzzle[game]
    cells = puzzles.first_row[puzzle + 1] - puzzles.first_row[puzzle]
    board = games.boards[game]

    is_goal = True
    while is_goal:
        for cell in range(1, cells):
            other = draw(games.streams, game, cell + 1)
            board[cell], board[other] = board[other], board[cell]
        is_goal = _count_misplaced(board, puzzles.goals[puzzle]) == 0


@inlined
def _draw_start(puzzles: Puzzles, plans: Plans, games: BatchState, game: int) -> None:
    """Draw a game's puzzle and first board, as its plan says."""
    plan = plans.of_game[game]
    _choose_puzzle_and_board(puzzles, plans, games, game)
    if plans.scramble[plan]:
        _scramble(puzzles, games, game, plans.scramble[plan])
    if plans.shuffled[plan]:
        _shuffle(puzzles, games, game)


@compiled
def reset(
    puzzles: Puzzles,
    plans: Plans,
    games: BatchState,
    limits: np.ndarray,
    rows: np.ndarray,
    deal: bool,
) -> None:
    """Begin a new episode in each game of `rows`, and write its step limit to `limits[game]`.

    With `deal`, the puzzle and the board are drawn. Without, the caller has already set them.
    """
    for game in rows:
        if deal:
            _draw_start(puzzles, plans, games, game)
        puzzle = games.puzzle[game]
        board = games.boards[game]

        find_holes(board, games.holes[game])
        games.misplaced[game] = _count_misplaced(board, puzzles.goals[puzzle])
        games.steps[game] = 0
        limits[game] = plans.limits[plans.of_game[game], puzzle]
        _find_legal_moves(puzzles, games, game)


@compiled
def slip(chance: float, legal: np.ndarray, streams: np.ndarray, actions: np.ndarray) -> None:
    """With this chance, replace each legal `actions[game]` by a uniform draw from `legal[game]`."""
    for game in range(len(actions)):
        if not legal[game, actions[game]]:
            continue
        if draw(streams, game, _SLIP_RESOLUTION) >= chance * _SLIP_RESOLUTION:
            continue

        # The k-th legal action replaces the choice so far with probability 1/k.
        candidates = 0
        for action in range(legal.shape[1]):
            if legal[game, action]:
                candidates += 1
                if draw(streams, game, candidates) == 0:
                    actions[game] = action


@inlined
def _make_move(puzzles: Puzzles, games: BatchState, game: int, action: int) -> None:
    """Play a legal action, and keep the game's `holes` and `misplaced` true."""
    slots = puzzles.table.source.shape[1]
    hole = action // slots if action >= slots else 0  # The first hole needs no slow division.
    source = games.sources[game, action]
    target = games.holes[game, hole]

    board = games.boards[game]
    peg = board[source]
    board[target] = peg
    board[source] = 0
    games.holes[game, hole] = source

    goal = puzzles.goals[games.puzzle[game]]
    games.misplaced[game] += _change_in_misplaced(peg, goal[source], goal[target])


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
    """Take one action in each game, under any rules, and write what happened to `out`.

    `limits`, `actions` and `skip` have an entry for each game. A skipped game is left as it is,
    and so are its entries in `out`.
    """
    for game in range(len(actions)):
        if skip[game]:
            continue
        action = actions[game]
        legal = games.sources[game, action] >= 0
        if legal:
            _make_move(puzzles, games, game, action)
        can_move = _find_legal_moves(puzzles, games, game)
        games.steps[game] += 1

        solved = games.misplaced[game] == 0
        dead_end = not solved and not can_move
        terminated = solved or dead_end
        earned = reward.step
        if solved:
            earned += reward.goal
        if dead_end:
            earned += reward.dead_end * limits[game]

        out.reward[game] = earned
        out.terminated[game] = terminated
        out.truncated[game] = games.steps[game] >= limits[game] and not terminated
        out.illegal[game] = not legal
        out.solved[game] = solved
        out.dead_end[game] = dead_end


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
    """A faster `step`, for puzzles with one hole in which any peg may take any route.

    There the legal moves depend only on where the hole is, so a game's `sources` are a copy of
    one row of the move table. Every cell must have a route into it, which rules out dead ends.

    The arguments are plain tuples, which Numba unpacks much faster than named ones. `games`,
    `rewards` and `out` hold the fields of `BatchState`, `Reward` and `Outcome`. `tables` holds
    the move table's `source` as records, `first_row`, `goals`, and the games' `sources` as records.

    For speed, the loop has no branch that depends on the move.
    """
    table_records, first_row, goals, source_records = tables
    puzzle_of, boards, holes, sources, misplaced, steps, _ = games
    step_reward, goal_reward, _ = rewards
    reward, terminated, truncated, illegal, solved, _ = out

    for game in range(_unsigned(len(actions))):
        if skip[game]:
            continue
        puzzle = _unsigned(puzzle_of[game])
        source = sources[game, _unsigned(actions[game])]
        old_hole = _unsigned(holes[game, 0])
        # An illegal action moves the hole onto itself, which changes nothing.
        new_hole = old_hole if source < 0 else _unsigned(source)

        peg = boards[game, new_hole]
        goal_at_source = goals[puzzle, new_hole]
        goal_at_target = goals[puzzle, old_hole]
        boards[game, old_hole] = peg
        boards[game, new_hole] = 0
        holes[game, 0] = new_hole

        now_misplaced = misplaced[game] + _change_in_misplaced(peg, goal_at_source, goal_at_target)
        steps_taken = steps[game] + 1
        at_goal = now_misplaced == 0
        source_records[game] = table_records[_unsigned(first_row[puzzle]) + new_hole]
        misplaced[game] = now_misplaced
        steps[game] = steps_taken

        reward[game] = step_reward + goal_reward * at_goal
        terminated[game] = at_goal
        solved[game] = at_goal
        truncated[game] = (steps_taken >= limits[game]) & (not at_goal)
        illegal[game] = source < 0


@compiled
def all_below(numbers: np.ndarray, bound: int) -> bool:
    """Whether every number is from 0 to `bound - 1`. An early exit would stop vectorisation."""
    any_outside = False
    for index in range(_unsigned(len(numbers))):
        any_outside |= (numbers[index] < 0) | (numbers[index] >= bound)
    return not any_outside


@compiled
def observe_boards(
    boards: np.ndarray, pattern: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out[n, cell]` with the one-hot vector of each cell of the game `rows[n]`.

    `pattern[code]` and the items of `out` are records, each a whole one-hot vector.
    """
    for n in range(_unsigned(len(rows))):
        for cell in range(_unsigned(out.shape[1])):
            code = boards[_unsigned(rows[n]), cell]
            out[n, cell] = pattern[code]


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
    """Fill `out[n, hole, k]` with the one-hot vectors of the windows of the game `rows[n]`.

    Args:
        games: the first three fields of `BatchState`.
        first_row: as in `Puzzles`.
        windows: `[row, k]`: the cells around each cell, stacked as the move tables are. A place
            off the board has the index of the boards' last cell, which is always padding.
        pattern: `[code]`: its one-hot vector, as a record.
        rows: the games to observe.
        out: records, like `pattern`.
        unrolled: any tuple as long as a window. Numba compiles the kernel anew for each length of
            tuple, so the innermost loop has a constant length and can be unrolled. A tuple of
            length 1 asks for an ordinary loop.
    """
    puzzle_of, boards, holes = games
    window_cells = windows.shape[1] if len(unrolled) == 1 else len(unrolled)

    for hole in range(_unsigned(out.shape[1])):
        for n in range(_unsigned(len(rows))):
            game = _unsigned(rows[n])
            puzzle = _unsigned(puzzle_of[game])
            row = _unsigned(first_row[puzzle] + holes[game, hole])
            for k in range(window_cells):
                cell = windows[row, _unsigned(k)]
                out[n, hole, _unsigned(k)] = pattern[boards[game, cell]]


@compiled
def observe_planes(
    games: BatchState,
    first_row: np.ndarray,
    places: np.ndarray,
    channel: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
) -> None:
    """Mark the board of the game `rows[n]` in `out[n, plane, place]`.

    `out` already shows the goals, and is zero in the boards' planes. `places` gives each cell's
    index in a flattened plane, stacked as the move tables are. `channel[code]` is a code's plane.
    """
    for n in range(len(rows)):
        board = games.boards[rows[n]]
        puzzle = games.puzzle[rows[n]]
        first = first_row[puzzle]
        for cell in range(first_row[puzzle + 1] - first):
            plane = channel[board[cell]]
            out[n, plane, places[first + cell]] = 1
