"""The README's picture of the steps from a Wikipedia dump to Table 2."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from kbrisk.study.reporting import style
from kbrisk.study.reporting.flowchart import draw_arrow, draw_box


class Box(NamedTuple):
    """A step or an input, with the main rules of the workflow that stand behind it."""

    column: int
    row: int
    title: str
    explanation: str
    rules: str


LINKER = Box(3, 0, "DCA, the linker", "picks an entity\nfor each mention", "train_linker")
TESTS = Box(1, 2, "t-tests", "does KBRisk put more\nof the errors first?", "evaluate, table2")
STEPS = [
    Box(0, 0, "Wikipedia dump", "every article,\nas wiki markup", "download_dump"),
    Box(1, 0, "wikiextractor", "plain text, and the\nlinks between articles", "wikiextractor"),
    Box(2, 0, "Evidence", "each entity's names,\nlinks, topics, keywords", "prior, topics"),
    LINKER,
    Box(3, 2, "Risk rules", "which evidence marks a\nlink as right or wrong", "mine_rules"),
    Box(2, 2, "Twenty seeds", "KBRisk and the other\nmethods rank the links", "fit_seeds, score"),
    TESTS,
    Box(0, 2, "Table 2", "how well each method\nfinds errors in new data", "typeset"),
]
BENCHMARKS = Box(2, 1, "Benchmarks", "documents, with each\nmention's right entity", "read_dataset")
ARROWS = [*pairwise(STEPS), (BENCHMARKS, LINKER), (BENCHMARKS, TESTS)]


def in_words() -> str:
    """What the boxes say. The picture's file holds this as its description."""
    boxes = (f"{box.title}: {box.explanation} ({box.rules})." for box in [*STEPS, BENCHMARKS])
    return " ".join(boxes).replace("\n", " ")


def _draw(ax: Axes, box: Box) -> Rectangle:
    x, y, is_step = box.column, box.row, box in STEPS
    title = f"{STEPS.index(box) + 1}. {box.title}" if is_step else box.title
    ax.text(x, y + 0.02, box.explanation, ha="center", va="center", size=style.SMALL)
    ax.text(x, y + 0.3, box.rules, ha="center", size=style.TINY, c=style.BLUE, family="monospace")
    return draw_box(ax, x, y, title, is_step)


def draw_chain(out: Path) -> None:
    """Write the picture as a PNG."""
    with matplotlib.rc_context(style.SETTINGS):
        figure = Figure((style.PAGE, 2.9))
        ax = figure.add_subplot(xlim=(-0.45, 3.45), ylim=(2.4, -0.4))
        ax.set_axis_off()
        drawn = {box: _draw(ax, box) for box in [*STEPS, BENCHMARKS]}
        for tail, head in ARROWS:
            draw_arrow(ax, drawn[tail], drawn[head])
        ax.text(2.52, 0.72, "training\ndocuments", va="center", size=style.SMALL, style="italic")
        ax.text(1.43, 1.47, "test labels", ha="right", size=style.SMALL, style="italic")
        ax.text(-0.42, 1.03, "Names in blue are Snakemake rules.", size=style.SMALL, c=style.BLUE)
        figure.savefig(out, metadata={"Description": in_words()})
