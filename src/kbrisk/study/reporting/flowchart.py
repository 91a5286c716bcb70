"""Figure 2: the method's steps as boxes, with arrows between them."""

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, Rectangle

from kbrisk.study.reporting import style

_WIDTH, _HEIGHT = 0.86, 0.72  # of a box, where columns and rows are 1 apart
# Each step's column, row, title and explanation.
_STEPS = {
    "linker": (
        0,
        1,
        "Linker",
        "gives each candidate of\na mention a probability,\nand predicts one",
    ),
    "evidence": (
        0,
        0,
        "1. Evidence",
        "each entity's keywords,\ntopics and links, from\nthe knowledge base",
    ),
    "metrics": (1, 0, "2. Metrics", "how well a mention's\ncontext fits a\ncandidate's evidence"),
    "rules": (2.5, 0, "3. Rules", "thresholds on metrics,\neach with its share μ\nof true matches"),
    "attention": (
        2,
        1,
        "4a. Attention",
        "weights w for the rules\nthat fire, and for the\nlinker's probability",
    ),
    "covariance": (
        3,
        1,
        "4b. Covariance",
        "a learned matrix Σ:\nhow uncertain rules are,\nalone and together",
    ),
    "tail risk": (
        2.5,
        2,
        "4c. Tail risk",
        "match probability is\nN(wᵀμ, wᵀΣw); risk is\nits worst tail (CVaR)",
    ),
    "training": (
        1.25,
        2,
        "5. Training",
        "fits w and Σ so that\nwrong predictions rank\nas the riskiest",
    ),
    "adaptation": (
        0,
        2,
        "6. Adaptation",
        "makes the linker less\nsure of its riskiest\npredictions",
    ),
}


def draw_box(ax: Axes, x: float, y: float, title: str, is_step: bool) -> Rectangle:
    """Draw a titled box around a point. What is given, and not a step, stays white."""
    corner, fill = (x - _WIDTH / 2, y - _HEIGHT / 2), "#E8F3FA" if is_step else "white"
    box = Rectangle(corner, _WIDTH, _HEIGHT, facecolor=fill, edgecolor=style.BLUE)
    ax.add_patch(box)
    ax.text(x, y - 0.23, title, ha="center", va="center", weight="bold")
    return box


def draw_arrow(ax: Axes, tail: Rectangle, head: Rectangle) -> None:
    """Draw an arrow from the edge of one box to the edge of another."""
    ends = [(box.get_x() + _WIDTH / 2, box.get_y() + _HEIGHT / 2) for box in (tail, head)]
    arrow = FancyArrowPatch(*ends, patchA=tail, patchB=head, arrowstyle="-|>", mutation_scale=9)
    arrow.set_color(style.BLACK)
    ax.add_patch(arrow)


def draw_flowchart(ax: Axes, before: list[str], after: list[str]) -> None:
    """Draw the steps, with an arrow from each of `before` to `after`."""
    boxes = {}
    for name, (x, y, title, explanation) in _STEPS.items():
        boxes[name] = draw_box(ax, x, y, title, is_step=name != "linker")
        ax.text(x, y + 0.1, explanation, ha="center", va="center", size=style.SMALL)
    for tail, head in zip(before, after, strict=True):
        draw_arrow(ax, boxes[tail], boxes[head])
    ax.set(xlim=(-0.45, 3.45), ylim=(2.4, -0.4))
    ax.set_axis_off()
