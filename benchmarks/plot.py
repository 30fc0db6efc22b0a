"""Best-so-far curves as an SVG file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Line:
    name: str
    x: Sequence[float]
    y: Sequence[float]
    points_only: bool = False


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    y_range: tuple[float, float | None] = (0, None)
    log_x: bool = False


def save(path: Path, panels: Sequence[Panel], columns: int = 1) -> None:
    rows = len(panels) // columns
    figure = Figure((4 + 2.6 * columns, 1 + 2.8 * rows), layout="constrained")
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number)
        for line in panel.lines:
            style = "ko" if line.points_only else "-"
            axes.plot(line.x, line.y, style, label=line.name, drawstyle="steps-post")
        axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label, ylim=panel.y_range)
        axes.set_xscale("log" if panel.log_x else "linear")
        axes.grid(alpha=0.3)
        axes.legend(loc="best")
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "autotune"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
