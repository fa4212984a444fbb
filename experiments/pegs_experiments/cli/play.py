"""`pegs play`."""

from jumping_pegs.errors import PegsError, counted
from jumping_pegs.exact.crossings.judging import best_known_choices
from jumping_pegs.exact.crossings.rows import relies_on_best_known
from jumping_pegs.exact.move_analysis import optimal_choices
from jumping_pegs.puzzle.loading import load_puzzle
from jumping_pegs.puzzle.rules import Game, Move
from jumping_pegs.text.answers import Reader
from pegs_experiments.cli.options import From, OnePuzzle, Rules, with_rules
from pegs_experiments.cli.output import arrow, reference_sentence
from pegs_experiments.cli.progress import showing_progress

_HELP = "Type a peg's cell, or 'from to'. u: undo, h: hint, q: quit."
_MAX_CELL_DIGITS = 8


@with_rules
def play(puzzle: OnePuzzle, board: From = None, *, rules: Rules) -> None:
    """Play a puzzle yourself, with undo and hints.

    Type a peg's cell, or two cells as in 1 2. Type u to undo, h for a hint and q to quit.
    """
    from rich.console import Console

    from pegs_experiments.cli.boards import board_text  # Loads Pillow.

    game = Game(load_puzzle(puzzle, **rules).starting_from(board))
    console = Console(highlight=False)
    history: list[Move] = []
    print(f"Reach {game.puzzle.goal}. {_HELP}\n")
    console.print(board_text(game))

    while not game.solved:
        try:
            typed = input(f"move {len(history) + 1}> ").strip().lower()
        except EOFError:
            typed = "q"
        if typed in ("q", "quit", "exit"):
            print(f"Stopped after {counted(len(history), 'move')}.")
            return

        try:
            board_changed = _carry_out(typed, game, history)
            if board_changed:
                console.print(board_text(game))
                if not game.solved and not game.legal_moves():
                    print("Dead end: no move is legal. Undo to go back.")
        except PegsError as error:
            print(error)

    with showing_progress():
        fewest = reference_sentence(game.puzzle)
    print(f"Solved in {counted(len(history), 'move')}. {fewest}".rstrip())


def _carry_out(typed: str, game: Game, history: list[Move]) -> bool:
    """Carry out one line, and say whether the board changed."""
    if typed in ("h", "hint"):
        print(_hint(game, history))
        return False
    if typed in ("u", "undo"):
        if not history:
            raise PegsError("There is nothing to undo.")
        source, target = history.pop()
        game.shift(target, source)
        return True
    move = _read_move(typed, game)
    game.play(move)
    history.append(move)
    return True


def _read_move(typed: str, game: Game) -> Move:
    """The move that a line names, by its peg's cell or by both cells. It may be illegal."""
    if typed.isdecimal() and len(typed) <= _MAX_CELL_DIGITS:
        return _move_of_peg(int(typed), game)
    try:
        (written,) = Reader("pairs").read(typed, game.puzzle).moves
    except ValueError:  # It is unreadable, or is not exactly one move.
        raise PegsError(_HELP) from None
    return written.source, written.target


def _move_of_peg(source: int, game: Game) -> Move:
    moves = {move for move in game.legal_moves().values() if move[0] == source}
    if len(moves) > 1:
        choices = ", ".join(map(arrow, sorted(moves)))
        raise PegsError(f"That peg has several moves: {choices}")
    if not moves:
        return source, game.holes[0]  # Playing this will explain why it is illegal.
    return moves.pop()


def _hint(game: Game, history: list[Move]) -> str:
    with showing_progress():
        choices_at_each_step = list(optimal_choices(game.puzzle, history))
    moves = choices_at_each_step[-1]
    if moves is None and relies_on_best_known(game.puzzle):
        with showing_progress():
            moves = best_known_choices(game)
        return f"Hint, by the best known solution: {' or '.join(map(arrow, moves))}"
    if moves is None:
        return "No hint: this puzzle is too large to search from here."
    if not moves:
        return "The goal cannot be reached from here."
    return f"Hint: {' or '.join(map(arrow, moves))}"
