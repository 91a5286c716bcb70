"""The one style of all figures. The colours are Okabe & Ito's, safe for colour-blind readers."""

from itertools import cycle
from typing import Any

BLACK, GREY, ORANGE, SKY = "#000000", "#999999", "#E69F00", "#56B4E9"
GREEN, BLUE, RED, PINK = "#009E73", "#0072B2", "#D55E00", "#CC79A7"
DIVERGING = "RdBu_r"
COLUMN, PAGE = 3.2, 6.5  # inches, so that a two-column paper takes a figure without scaling it
SMALL, TINY = 7, 6  # points

SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.labelsize": 8,
    "xtick.labelsize": SMALL,
    "ytick.labelsize": SMALL,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "legend.fontsize": SMALL,
    "legend.handlelength": 2.8,
    "legend.labelspacing": 0.25,
    "lines.linewidth": 1,
    "lines.markersize": 3.5,
    "lines.markeredgewidth": 0.7,
    "savefig.dpi": 200,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # a label may hold $
    "pdf.fonttype": 42,  # TrueType: publishers refuse Type 3
}
INSET_LEGEND: dict[str, Any] = {  # small enough for the corner under a ROC curve
    "loc": "lower right",
    "alignment": "left",
    "fontsize": TINY,
    "title_fontsize": TINY,
    "handlelength": 1.4,
    "handletextpad": 0.5,
    "borderaxespad": 0.1,
}

# The paper's methods are solid; ours are dashed, in the colour of their nearest kin. Markers tell
# the lines of a figure apart in greyscale.
_LINES = {
    "baseline": (GREY, "-", "s"),
    "confidnet": (PINK, "-", "^"),
    "trustscore": (GREEN, "-", "v"),
    "learnrisk": (ORANGE, "-", "D"),
    "kbrisk": (RED, "-", "o"),
    "kbrisk_tuned": (RED, "--", "o"),
    "kbrisk_raw": (RED, ":", "."),
    "kbrisk_all_labels": (RED, "-.", "o"),
    "confidnet_calibrated": (PINK, ":", "^"),
    "temperature": (BLACK, "--", "x"),
    "margin": (BLACK, ":", "+"),
    "boosted": (SKY, "--", "^"),
    "kbrisk_plus": (BLUE, "--", "s"),
    # Adaptation, by recipe and selection.
    "paper risk": (RED, "-", "o"),
    "paper random": (BLUE, ":", "x"),
    # The audit, by what the linker gives.
    "scores": (BLUE, "--", "s"),
    "score": (GREEN, "--", "o"),
    "candidates": (ORANGE, "--", "^"),
    "entity": (PINK, "--", "v"),
}


def lines(names: list[str]) -> dict[str, dict[str, Any]]:
    """The colour, dashes and marker of each of a figure's lines, by name."""
    spare = zip(cycle((GREEN, PINK, BLUE, ORANGE, SKY)), cycle(["-."]), cycle("<>p*hdXP"))
    looks = {}
    for name in dict.fromkeys(names):
        colour, dashes, marker = _LINES.get(name) or next(spare)
        fill = colour if dashes == "-" else "white"
        looks[name] = {"color": colour, "linestyle": dashes, "marker": marker, "mfc": fill}
    return looks
