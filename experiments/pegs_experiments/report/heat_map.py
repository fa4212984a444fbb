"""Methods down the side, puzzles across the top, and a number in each cell."""

import math
from dataclasses import dataclass, replace
from typing import Any

import altair as alt
import pandas as pd

from pegs_experiments.report.figure import COLOURS, Size, inline_data

# These lengths are in units of the font's size.
_CELL_WIDTH = 3.2
_LINE_HEIGHT = 1.2
_LEVEL_NAME_LETTERS = 5
"""If a puzzle has a longer name, the names are slanted."""
_BARE: dict[str, Any] = {"title": None, "ticks": False, "domain": False, "labelPadding": 4}
_FURTHER_LINES = "(length(split(datum.label, '\\n')) - 1)"


@dataclass(frozen=True)
class HeatMap:
    """Where the puzzles do not fit side by side, they go on in a further block below.

    `table` has a row for each cell, in the order of the puzzles: its `method` and that method's
    `rank`; its `puzzle` and `text`; its `shade` from 0 to 1, where darker is better; its `details`,
    shown on hover; and whether it is `highlighted`.
    """

    table: pd.DataFrame

    def draw(self, size: Size) -> Any:
        table = self.table
        size = replace(size, has_row_labels=True)
        labels = {method: size.wrapped(method, size.margin) for method in table["method"].unique()}
        cell_width = _CELL_WIDTH * size.font
        cell_height = (_LINE_HEIGHT * max(map(len, labels.values())) + 0.6) * size.font

        column, puzzles = pd.factorize(table["puzzle"])
        blocks = math.ceil(len(puzzles) / ((size.plot_width - size.font) // cell_width))
        columns = math.ceil(len(puzzles) / blocks)
        table = table.assign(
            label=table["method"].map(lambda method: "\n".join(labels[method])),
            column=column,
            block=column // columns,
        )
        is_level = max(map(len, puzzles)) <= _LEVEL_NAME_LETTERS
        x_axis = alt.Axis(
            orient="top", labelAngle=0 if is_level else 300, labelLimit=12 * size.font, **_BARE
        )
        y_axis = alt.Axis(
            labelExpr="split(datum.label, '\\n')",
            labelLimit=0,
            labelBaseline="middle",
            labelOffset=alt.expr(f"{-_LINE_HEIGHT * size.font / 2} * {_FURTHER_LINES}"),
            labelLineHeight=_LINE_HEIGHT * size.font,
            **_BARE,
        )
        cells = alt.Chart().encode(
            x=alt.X("puzzle:N", sort=alt.EncodingSortField("column", "min"), axis=x_axis),
            y=alt.Y("label:N", sort=alt.EncodingSortField("rank", "min"), axis=y_axis),
            tooltip=["method:N", "puzzle:N", "details:N"],
        )

        shades = alt.Scale(domain=[0, 1], range=["#eef3f9", "#0b4a8f"])
        fill = alt.Fill("shade:Q", scale=shades, legend=None)
        ink = alt.when("datum.shade > 0.55").then(alt.value("white")).otherwise(alt.value("black"))
        frame = alt.when("datum.highlighted").then(alt.value(size.font / 5)).otherwise(alt.value(0))
        layers = [
            cells.mark_rect().encode(fill=fill),
            cells.mark_rect(filled=False, stroke=COLOURS[1]).encode(strokeWidth=frame),
            cells.mark_text().encode(text="text:N", fill=ink),
        ]
        block = alt.layer(*layers, width=alt.Step(cell_width), height=alt.Step(cell_height))
        rows = alt.Row("block:O", header=None)
        chart = block.facet(row=rows, data=inline_data(table), spacing=size.font)
        return chart.resolve_scale(x="independent", y="independent")
