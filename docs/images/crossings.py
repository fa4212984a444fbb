"""Draw the picture of docs/best-known.md: `python docs/images/crossings.py`."""

from pathlib import Path

from matplotlib.figure import Figure

from jumping_pegs import Puzzle, boards_along, solve

PUZZLE = Puzzle("3-2").starting_from("WW_BWB")
COLOUR_OF_SYMBOL = {"P": "#2f7ed8", "X": "#e8710a"}

moves = solve(PUZZLE, method="crossings").solution
boards = list(boards_along(PUZZLE, moves))
holes = [board.index("_") for board in boards]
cuts = range(PUZZLE.cells - 1)

figure = Figure(figsize=(7, 4.6), layout="constrained")
axes = figure.subplots()
axes.plot(holes, range(len(holes)), "o-", color="black", markerfacecolor="white")
for time, board in enumerate(boards):
    axes.text(-0.4, time, board, family="monospace", ha="right", va="center")

for cut in cuts:
    x = cut + 0.5
    axes.axvline(x, color="lightgrey", linestyle="--", zorder=0)
    crossings = ""
    for time, (arrival, departure) in enumerate(moves):
        leftmost = min(departure, arrival)
        if not leftmost < x < max(departure, arrival):
            continue
        symbol = "P" if leftmost == cut else "X"  # This solution jumps no WW or BB.
        crossings += symbol
        y = time + (x - departure) / (arrival - departure)
        disc = {"boxstyle": "circle,pad=0.15", "color": COLOUR_OF_SYMBOL[symbol]}
        axes.text(x, y, symbol, color="white", weight="bold", ha="center", va="center", bbox=disc)
    axes.text(x, len(boards), f"cut {cut}\n{crossings}", ha="center", va="top", backgroundcolor="w")

axes.set(xlim=(-1.2, cuts.stop + 0.3), ylim=(len(boards) + 1.2, -0.6), yticks=[])
axes.set(xticks=range(PUZZLE.cells), xlabel="the hole's position")
axes.xaxis.tick_top()
axes.xaxis.set_label_position("top")
axes.spines[:].set_visible(False)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=110)
