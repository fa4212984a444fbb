"""The compiled loops that reset, step and observe a batch of envs.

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
    """A task's puzzles, which do not change as the envs are played.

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


class ResetConfigs(NamedTuple):
    """How episodes begin and how long they may last.

    A config is one setting of `starts`, `scramble` and `max_steps`. All envs follow the same config
    until somebody sets those options for only some of them.
    """

    of_env: np.ndarray
    """`[env]`: the config that it follows."""
    limits: np.ndarray
    """`[config, puzzle]`: the step limit."""
    scramble: np.ndarray
    """`[config]`: the most moves back from the goal, or 0 for no scramble."""
    shuffled: np.ndarray
    """`[config]`: whether the start is shuffled."""
    first_listed: np.ndarray
    """`[config]`: where its listed starts begin. They end at `first_listed[config + 1]`."""
    listed_puzzles: np.ndarray
    """`[listed start]`: its puzzle."""
    listed_boards: np.ndarray
    """`[listed start, cell]`: its board, padded."""


class BatchState(NamedTuple):
    """The whole state of a batch, one row for each env.

    An env on the board `W_B` has the board `[1, 0, 2, 3]`, the holes `[1]` and the sources
    `[-1, 0, 2, -1]`: action 1 would move the peg in cell 0, and action 2 the peg in cell 2.
    """

    puzzle: np.ndarray
    """`[env]`: the index of its puzzle."""
    boards: np.ndarray
    """`[env, cell]`: the coded board. It always ends in at least one cell of padding."""
    holes: np.ndarray
    """`[env, hole]`: the empty cells, in reading order."""
    sources: np.ndarray
    """`[env, action]`: the cell that the action would move, or -1 if it is illegal."""
    misplaced: np.ndarray
    """`[env]`: how many cells differ from the goal."""
    steps: np.ndarray
    """`[env]`: how many steps the episode has taken."""
    streams: np.ndarray
    """`[env]`: the state of the random generator from which its starts and slips are drawn."""


class StepResult(NamedTuple):
    """What one step did. Each field has an entry for each env."""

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
def _find_legal_moves(puzzles: Puzzles, state: BatchState, env: int) -> bool:
    """Put an env's holes in order and fill its row of `sources`. Returns whether it can move."""
    holes = state.holes[env]
    _sort_holes(holes)

    slots = puzzles.table.source.shape[1]
    highest_source = -1
    for hole in range(len(holes)):
        row = puzzles.first_row[state.puzzle[env]] + holes[hole]
        for slot in range(slots):
            source = mover(puzzles.table, state.boards[env], row, slot)
            state.sources[env, hole * slots + slot] = source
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
def _choose_puzzle_and_board(
    puzzles: Puzzles, configs: ResetConfigs, state: BatchState, env: int
) -> None:
    """Give an env its puzzle, and a listed board, the standard start, or a goal to scramble."""
    config = configs.of_env[env]
    first_listed = configs.first_listed[config]
    listed_count = configs.first_listed[config + 1] - first_listed

    if listed_count > 0:
        chosen = first_listed + draw(state.streams, env, listed_count)
        state.puzzle[env] = configs.listed_puzzles[chosen]
        original = configs.listed_boards[chosen]
    elif configs.scramble[config]:
        state.puzzle[env] = draw(state.streams, env, len(puzzles.goals))
        original = puzzles.goals[state.puzzle[env]]
    else:
        if len(puzzles.goals) > 1:
            state.puzzle[env] = draw(state.streams, env, len(puzzles.goals))
        original = puzzles.starts[state.puzzle[env]]

    board = state.boards[env]
    for cell in range(len(board)):
        board[cell] = original[cell]


@inlined
def _scramble(puzzles: Puzzles, state: BatchState, env: int, max_moves: int) -> None:
    """Walk an env back from its goal by 1 to `max_moves` random moves.

    A walk that ends on the goal again takes one more move.
    """
    puzzle = state.puzzle[env]
    first_row = puzzles.first_row[puzzle]
    board = state.boards[env]
    holes = state.holes[env]
    find_holes(board, holes)

    length = 1 + draw(state.streams, env, max_moves)
    wander(puzzles.backward, first_row, board, holes, length, state.streams, env)
    if _count_misplaced(board, puzzles.goals[puzzle]) == 0:
        wander(puzzles.backward, first_row, board, holes, 1, state.streams, env)


@inlined
def _shuffle(puzzles: Puzzles, state: BatchState, env: int) -> None:
    """A Fisher-Yates shuffle of an env's board, repeated until it is not the goal."""
    puzzle = state.puzzle[env]
    cells = puzzles.first_row[puzzle + 1] - puzzles.first_row[puzzle]
    board = state.boards[env]

    is_goal = True
    while is_goal:
        for cell in range(1, cells):
            other = draw(state.streams, env, cell + 1)
            board[cell], board[other] = board[other], board[cell]
        is_goal = _count_misplaced(board, puzzles.goals[puzzle]) == 0


@inlined
def _draw_start(puzzles: Puzzles, configs: ResetConfigs, state: BatchState, env: int) -> None:
    """Draw an env's puzzle and first board, as its config says."""
    config = configs.of_env[env]
    _choose_puzzle_and_board(puzzles, configs, state, env)
    if configs.scramble[config]:
        _scramble(puzzles, state, env, configs.scramble[config])
    if configs.shuffled[config]:
        _shuffle(puzzles, state, env)


@compiled
def reset(
    puzzles: Puzzles,
    configs: ResetConfigs,
    state: BatchState,
    limits: np.ndarray,
    rows: np.ndarray,
    sample: bool,
) -> None:
    """Begin a new episode in each env of `rows`, and write its step limit to `limits[env]`.

    With `sample`, the puzzle and the board are drawn. Without, the caller has already set them.
    """
    for env in rows:
        if sample:
            _draw_start(puzzles, configs, state, env)
        puzzle = state.puzzle[env]
        board = state.boards[env]

        find_holes(board, state.holes[env])
        state.misplaced[env] = _count_misplaced(board, puzzles.goals[puzzle])
        state.steps[env] = 0
        limits[env] = configs.limits[configs.of_env[env], puzzle]
        _find_legal_moves(puzzles, state, env)


@compiled
def slip(chance: float, legal: np.ndarray, streams: np.ndarray, actions: np.ndarray) -> None:
    """With this chance, replace each legal `actions[env]` by a uniform draw from `legal[env]`."""
    for env in range(len(actions)):
        if not legal[env, actions[env]]:
            continue
        if draw(streams, env, _SLIP_RESOLUTION) >= chance * _SLIP_RESOLUTION:
            continue

        # The k-th legal action replaces the choice so far with probability 1/k.
        candidates = 0
        for action in range(legal.shape[1]):
            if legal[env, action]:
                candidates += 1
                if draw(streams, env, candidates) == 0:
                    actions[env] = action


@inlined
def _make_move(puzzles: Puzzles, state: BatchState, env: int, action: int) -> None:
    """Play a legal action, and keep the env's `holes` and `misplaced` true."""
    slots = puzzles.table.source.shape[1]
    hole = action // slots if action >= slots else 0  # The first hole needs no slow division.
    source = state.sources[env, action]
    target = state.holes[env, hole]

    board = state.boards[env]
    peg = board[source]
    board[target] = peg
    board[source] = 0
    state.holes[env, hole] = source

    goal = puzzles.goals[state.puzzle[env]]
    state.misplaced[env] += _change_in_misplaced(peg, goal[source], goal[target])


@compiled
def step(
    puzzles: Puzzles,
    state: BatchState,
    limits: np.ndarray,
    reward: Reward,
    actions: np.ndarray,
    skip: np.ndarray,
    out: StepResult,
) -> None:
    """Take one action in each env, under any rules, and write what happened to `out`.

    `limits`, `actions` and `skip` have an entry for each env. A skipped env is left as it is,
    and so are its entries in `out`.
    """
    for env in range(len(actions)):
        if skip[env]:
            continue
        action = actions[env]
        legal = state.sources[env, action] >= 0
        if legal:
            _make_move(puzzles, state, env, action)
        can_move = _find_legal_moves(puzzles, state, env)
        state.steps[env] += 1

        solved = state.misplaced[env] == 0
        dead_end = not solved and not can_move
        terminated = solved or dead_end
        earned = reward.step
        if solved:
            earned += reward.goal
        if dead_end:
            earned += reward.dead_end * limits[env]

        out.reward[env] = earned
        out.terminated[env] = terminated
        out.truncated[env] = state.steps[env] >= limits[env] and not terminated
        out.illegal[env] = not legal
        out.solved[env] = solved
        out.dead_end[env] = dead_end


@compiled
def step_freely(
    tables: tuple[np.ndarray, ...],
    state: tuple[np.ndarray, ...],
    limits: np.ndarray,
    rewards: tuple[float, ...],
    actions: np.ndarray,
    skip: np.ndarray,
    out: tuple[np.ndarray, ...],
) -> None:
    """A faster `step`, for puzzles with one hole in which any peg may take any route.

    There the legal moves depend only on where the hole is, so an env's `sources` are a copy of
    one row of the move table. Every cell must have a route into it, which rules out dead ends.

    The arguments are plain tuples, which Numba unpacks much faster than named ones. `state`,
    `rewards` and `out` hold the fields of `BatchState`, `Reward` and `StepResult`. `tables` holds
    the move table's `source` as records, `first_row`, `goals`, and the envs' `sources` as records.

    For speed, the loop has no branch that depends on the move.
    """
    table_records, first_row, goals, source_records = tables
    puzzle_of, boards, holes, sources, misplaced, steps, _ = state
    step_reward, goal_reward, _ = rewards
    reward, terminated, truncated, illegal, solved, _ = out

    for env in range(_unsigned(len(actions))):
        if skip[env]:
            continue
        puzzle = _unsigned(puzzle_of[env])
        source = sources[env, _unsigned(actions[env])]
        old_hole = _unsigned(holes[env, 0])
        # An illegal action moves the hole onto itself, which changes nothing.
        new_hole = old_hole if source < 0 else _unsigned(source)

        peg = boards[env, new_hole]
        goal_at_source = goals[puzzle, new_hole]
        goal_at_target = goals[puzzle, old_hole]
        boards[env, old_hole] = peg
        boards[env, new_hole] = 0
        holes[env, 0] = new_hole

        now_misplaced = misplaced[env] + _change_in_misplaced(peg, goal_at_source, goal_at_target)
        steps_taken = steps[env] + 1
        at_goal = now_misplaced == 0
        source_records[env] = table_records[_unsigned(first_row[puzzle]) + new_hole]
        misplaced[env] = now_misplaced
        steps[env] = steps_taken

        reward[env] = step_reward + goal_reward * at_goal
        terminated[env] = at_goal
        solved[env] = at_goal
        truncated[env] = (steps_taken >= limits[env]) & (not at_goal)
        illegal[env] = source < 0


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
    """Fill `out[n, cell]` with the one-hot vector of each cell of the env `rows[n]`.

    `pattern[code]` and the items of `out` are records, each a whole one-hot vector.
    """
    for n in range(_unsigned(len(rows))):
        for cell in range(_unsigned(out.shape[1])):
            code = boards[_unsigned(rows[n]), cell]
            out[n, cell] = pattern[code]


@compiled
def observe_windows(
    state: tuple[np.ndarray, ...],
    first_row: np.ndarray,
    windows: np.ndarray,
    pattern: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
    unrolled: tuple[int, ...],
) -> None:
    """Fill `out[n, hole, k]` with the one-hot vectors of the windows of the env `rows[n]`.

    Args:
        state: the first three fields of `BatchState`.
        first_row: as in `Puzzles`.
        windows: `[row, k]`: the cells around each cell, stacked as the move tables are. A place
            off the board has the index of the boards' last cell, which is always padding.
        pattern: `[code]`: its one-hot vector, as a record.
        rows: the envs to observe.
        out: records, like `pattern`.
        unrolled: any tuple as long as a window. Numba compiles the kernel anew for each length of
            tuple, so the innermost loop has a constant length and can be unrolled. A tuple of
            length 1 asks for an ordinary loop.
    """
    puzzle_of, boards, holes = state
    window_cells = windows.shape[1] if len(unrolled) == 1 else len(unrolled)

    for hole in range(_unsigned(out.shape[1])):
        for n in range(_unsigned(len(rows))):
            env = _unsigned(rows[n])
            puzzle = _unsigned(puzzle_of[env])
            row = _unsigned(first_row[puzzle] + holes[env, hole])
            for k in range(window_cells):
                cell = windows[row, _unsigned(k)]
                out[n, hole, _unsigned(k)] = pattern[boards[env, cell]]


@compiled
def observe_planes(
    state: BatchState,
    first_row: np.ndarray,
    places: np.ndarray,
    channel: np.ndarray,
    rows: np.ndarray,
    out: np.ndarray,
) -> None:
    """Mark the board of the env `rows[n]` in `out[n, plane, place]`.

    `out` already shows the goals, and is zero in the boards' planes. `places` gives each cell's
    index in a flattened plane, stacked as the move tables are. `channel[code]` is a code's plane.
    """
    for n in range(len(rows)):
        board = state.boards[rows[n]]
        puzzle = state.puzzle[rows[n]]
        first = first_row[puzzle]
        for cell in range(first_row[puzzle + 1] - first):
            plane = channel[board[cell]]
            out[n, plane, places[first + cell]] = 1
