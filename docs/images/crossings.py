"""Draw the picture of docs/research/long-rows.md: `python docs/images/crossings.py`."""

from pathlib import Path

import altair as alt
import pandas as pd

from jumping_pegs import Puzzle, boards_along, solve

PUZZLE = Puzzle("3-2").starting_from("WW_BWB")

moves = solve(PUZZLE, method="crossings").solution
boards = list(boards_along(PUZZLE, moves))
path = [{"x": board.index("_"), "y": time, "text": board} for time, board in enumerate(boards)]

crossings = []
cuts = []
for cut in range(PUZZLE.cells - 1):
    x = cut + 0.5
    symbols = ""
    for time, (arrival, departure) in enumerate(moves):
        leftmost = min(departure, arrival)
        if leftmost < x < max(departure, arrival):
            symbol = "P" if leftmost == cut else "X"  # This solution jumps no WW or BB.
            symbols += symbol
            y = time + (x - departure) / (arrival - departure)
            crossings.append({"x": x, "y": y, "text": symbol})
    cuts.append({"x": x, "y": len(boards), "text": f"cut {cut}: {symbols}"})


def chart(rows):
    x_axis = alt.Axis(orient="top", values=list(range(PUZZLE.cells)), format="d", grid=False)
    x_scale = alt.Scale(domain=[-0.3, PUZZLE.cells - 0.7], nice=False)
    return alt.Chart(pd.DataFrame(rows), width=560, height=380).encode(
        x=alt.X("x:Q", title="the hole's position", axis=x_axis, scale=x_scale),
        y=alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[len(boards), -0.5], nice=False)),
    )


colour = alt.Color("text:N", legend=None, scale=alt.Scale(range=["#2f7ed8", "#e8710a"]))
figure = alt.layer(
    chart(cuts).mark_rule(color="lightgrey", strokeDash=[4, 4]).encode(y2=alt.value(0)),
    chart(cuts).mark_text(dy=10).encode(text="text"),
    chart(path).mark_line(color="black").encode(order="y"),
    chart(path).mark_point(color="black", fill="white", opacity=1, size=60),
    chart(path).mark_text(font="monospace", align="right").encode(x=alt.value(-4), text="text"),
    chart(crossings).mark_circle(size=300, opacity=1).encode(color=colour),
    chart(crossings).mark_text(color="white", fontWeight="bold").encode(text="text"),
)
figure.configure_view(stroke=None).save(Path(__file__).with_suffix(".png"), ppi=90)
