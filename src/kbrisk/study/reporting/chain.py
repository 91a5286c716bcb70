"""The README's picture of the steps from a Wikipedia dump to Table 2."""

from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle

from kbrisk.study.reporting import style

_WIDTH, _HEIGHT = 0.84, 0.74  # of a box, where columns and rows are 1 apart


class Step(NamedTuple):
    """A box, with the main rules of the workflow that do its work."""

    place: tuple[float, float]  # column and row
    title: str
    explanation: str
    rules: tuple[str, ...]


STEPS = [
    Step((0, 0), "Wikipedia dump", "every article,\nas wiki markup", ("download_dump",)),
    Step((1, 0), "wikiextractor", "plain text, and the\nlinks between articles", ("wikiextractor",)),
    Step((2, 0), "Evidence", "each entity's names,\nlinks, topics, keywords", ("prior", "topics")),
    Step((3, 0), "DCA, the linker", "picks an entity\nfor each mention", ("train_linker",)),
    Step((3, 2), "Risk rules", "patterns in the evidence\nfor right and wrong links", ("mine_rules",)),
    Step((2, 2), "20 seeds", "KBRisk and the other\nmethods rank the links", ("fit_seeds", "score")),
    Step((1, 2), "t-tests", "does KBRisk put more\nof the errors first?", ("evaluate", "table2")),
    Step((0, 2), "Table 2", "each method on data\nit was not trained on", ("typeset",)),
]
BENCHMARKS = Step((1, 1), "Benchmarks", "documents, with each\nmention's right entity", ("read_dataset",))
# The steps that the benchmarks feed, each with the arrow's label and the place of that.
FED = {"DCA, the linker": ("training documents", (2.2, 0.72)), "t-tests": ("test labels", (1.06, 1.5))}


def in_words() -> str:
    """All that the picture says, which its file also holds as a description."""
    boxes = (f"{s.title}: {s.explanation} ({', '.join(s.rules)})." for s in [*STEPS, BENCHMARKS])
    return " ".join(boxes).replace("\n", " ")


def _figure() -> Figure:
    figure = Figure((style.PAGE, 2.9))
    ax = figure.add_subplot(xlim=(-0.45, 3.45), ylim=(2.42, -0.42))
    ax.set_axis_off()
    boxes = {}
    for number, step in enumerate([*STEPS, BENCHMARKS], 1):
        (x, y), is_step = step.place, step is not BENCHMARKS
        corner = x - _WIDTH / 2, y - _HEIGHT / 2
        fill = "#E8F3FA" if is_step else "white"
        boxes[step] = Rectangle(corner, _WIDTH, _HEIGHT, facecolor=fill, edgecolor=style.BLUE)
        ax.add_patch(boxes[step])
        title, rules = f"{number}. " * is_step + step.title, ", ".join(step.rules)
        ax.text(x, y - 0.23, title, ha="center", va="center", weight="bold")
        ax.text(x, y + 0.02, step.explanation, ha="center", va="center", size=style.SMALL)
        ax.text(x, y + 0.3, rules, ha="center", size=style.TINY, color=style.BLUE, family="monospace")
    fed = [(BENCHMARKS, step) for step in STEPS if step.title in FED]
    for tail, head in [*pairwise(STEPS), *fed]:
        ends = {"patchA": boxes[tail], "patchB": boxes[head]}
        arrow = FancyArrowPatch(tail.place, head.place, arrowstyle="-|>", mutation_scale=9, **ends)
        arrow.set_color(style.BLACK)
        ax.add_patch(arrow)
    for label, place in FED.values():
        ax.text(*place, label, va="center", size=style.SMALL, style="italic")
    return figure


def draw_chain(out: Path) -> None:
    """Write the picture as a PNG."""
    with matplotlib.rc_context(style.SETTINGS):
        _figure().savefig(out, metadata={"Description": in_words()})
