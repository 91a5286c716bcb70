"""Each figure, drawn from its CSV file alone, at the size that it has in a two-column paper."""

import math
import textwrap
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kbrisk.study.reporting import style
from kbrisk.study.reporting.flowchart import draw_flowchart
from kbrisk.study.reporting.names import NAMES, adaptation_name

_MOST_COLUMNS = 5
_TEXT = dict.fromkeys(["source", "target", "set", "method"], str)  # a name may be all digits
_LEGEND_LINE = 0.125  # inches
_PLOTTED_ADAPTATIONS = ("paper risk", "paper random")  # the table of adaptation has the others


def _keep_within_0_and_1(ax: Axes) -> None:
    """End the y axis of a rate where rates end."""
    low, high = ax.get_ylim()
    ax.set_ylim(max(low, 0), min(high, 1))


def _bars(rates: pd.Series, margins: pd.Series) -> np.ndarray:
    """The lengths of error bars below and above, (2, points), cut off at 0 and 1."""
    return np.minimum(margins.fillna(0).to_numpy(), np.array([rates, 1 - rates]))


def _wrap_rule(rule: str) -> str:
    """A rule on short lines, which break between its conditions."""
    conditions = rule.replace("<=", "≤").split(" and ")
    return textwrap.fill(" & ".join(c.replace(" ", "\N{NO-BREAK SPACE}") for c in conditions), 54)


def _auroc_in_words(row: pd.Series) -> str:
    """A mean AUROC, with its standard deviation over seeds if there are several."""
    if np.isnan(row.auroc):
        return "no AUROC"
    return f"{row.auroc:.3f}" + ("" if np.isnan(row.auroc_std) else f" ± {row.auroc_std:.3f}")


class Figures:
    """Draws one figure, by the method of the figure's name.

    `tables` holds the figure's CSV file and, for Figure 4, that of its curves. `labels` gives the
    printed names of methods and data sets.
    """

    def __init__(self, tables: list[pd.DataFrame], labels: dict[str, str]) -> None:
        self.data, self.curves, self.labels = tables[0], tables[-1], labels
        self.figure = Figure((style.COLUMN, 1))

    def axes(self, count: int = 1, columns: int = 1, height: float = 2.1) -> list[Axes]:
        """Size the figure for `count` panels, each `height` inches tall, and return them."""
        rows = math.ceil(count / columns)
        self.figure.set_size_inches(style.PAGE if columns > 1 else style.COLUMN, rows * height)
        return [self.figure.add_subplot(rows, columns, n + 1) for n in range(count)]

    def label(self, name: str) -> str:
        """The printed name of a method or data set."""
        return self.labels.get(name, name)

    def panels(
        self, data: pd.DataFrame, *by: str, height: float = 2.1
    ) -> Iterator[tuple[Axes, pd.DataFrame]]:
        """Give each group of `data` a titled panel. With two columns `by`, the first makes rows."""
        groups = data.groupby(list(by), sort=False)
        columns = len(groups) // data[by[0]].nunique() if len(by) > 1 else min(len(groups), 3)
        axes = self.axes(len(groups), min(columns, _MOST_COLUMNS), height)
        for ax, (names, group) in zip(axes, groups, strict=True):
            ax.set_title("\nto ".join(self.label(name) for name in names))
            yield ax, group

    def grow(self, inches: float) -> None:
        """Make the figure taller."""
        self.figure.set_figheight(self.figure.get_figheight() + inches)

    def legend(self, *, above: bool = False) -> None:
        """Put the first panel's legend outside the panels, in as many columns as fit."""
        handles, texts = self.figure.axes[0].get_legend_handles_labels()
        entry = 0.45 + 0.052 * max(map(len, texts))  # inches
        rows = math.ceil(len(texts) / max(1, self.figure.get_figwidth() // entry))
        columns = math.ceil(len(texts) / rows)
        place: Any = "outside upper left" if above else "outside lower center"
        self.figure.legend(handles, texts, loc=place, ncols=columns)
        self.grow(_LEGEND_LINE * (rows + 1))

    def _curves(self, ax: Axes, panel: pd.DataFrame, x: str, y: str) -> None:
        """A curve per method. Their markers are staggered, so as not to hide each other."""
        looks = style.lines(list(self.curves.method))
        for n, (method, curve) in enumerate(panel.groupby("method", sort=False)):
            marked = slice(2 + 7 * n % 25, None, 25)
            ax.plot(curve[x], curve[y], label=self.label(method), markevery=marked, **looks[method])

    def _roc(self, ax: Axes, panel: pd.DataFrame) -> None:
        ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.4)
        origins = panel.drop_duplicates("method").assign(fpr=0.0, tpr=0.0)
        self._curves(ax, pd.concat([origins, panel]), "fpr", "tpr")
        for line in ax.lines:
            line.set_clip_on(False)
        ax.set(xlabel="False positive rate", ylabel="True positive rate", xlim=(0, 1), ylim=(0, 1))

    def fig1(self) -> None:
        """The ROC curves of KBRisk and the raw softmax on the first source."""
        for ax, panel in self.panels(self.data, "source", height=2.6):
            self._roc(ax, panel)
            ax.legend(loc="lower right")

    def fig4(self) -> None:
        """The ROC curves in distribution, each with its AUROC and that figure's spread."""
        for ax, panel in self.panels(self.curves, "source", height=2.35):
            self._roc(ax, panel)
            rows = self.data[self.data.source == panel.source.iloc[0]].set_index("method")
            texts = [_auroc_in_words(rows.loc[method]) for method in panel.method.unique()]
            handles, _ = ax.get_legend_handles_labels()
            ax.legend(handles, texts, title="AUROC ± SD", **style.INSET_LEGEND)
        self.legend()

    def fig4_extended(self) -> None:
        """Every method's ROC curve and AUROC, in distribution."""
        height = 2.3 + _LEGEND_LINE * self.data.method.nunique()
        rows = self.data.set_index(["source", "method"])
        for ax, panel in self.panels(self.curves, "source", height=height):
            self._roc(ax, panel)
            texts = []
            for method in panel.method.unique():
                row = rows.loc[panel.source.iloc[0], method]
                printed = "no AUROC:" if np.isnan(row.auroc) else f"{row.auroc:.3f}"
                mark = " †" * (row.get("labels") == "training and validation")
                texts.append(textwrap.fill(f"{printed}  {self.label(method)}{mark}", 30))
            marked = " († learns from more labels)" * any("†" in text for text in texts)
            handles, _ = ax.get_legend_handles_labels()
            legend = ax.legend(
                handles,
                texts,
                title=f"\n\nAUROC{marked}",  # the blank lines clear the axis's label
                alignment="left",
                loc="upper left",
                bbox_to_anchor=(-0.25, 0),
                borderaxespad=0,
            )
            legend.get_title().set_linespacing(1.9)

    def fig2(self) -> None:
        """The method's steps."""
        (ax,) = self.axes(height=2.9)
        self.figure.set_figwidth(style.PAGE)
        draw_flowchart(ax, list(self.data.before), list(self.data.after))

    def fig3(self) -> None:
        """The density of a match probability, with its VaR and CVaR."""
        (ax,) = self.axes(height=1.8)
        x, y, var = self.data.probability, self.data.density, self.data["var"][0]
        ax.plot(x, y, color=style.BLACK)
        ax.fill_between(x, y, where=x <= var, color=style.SKY, label="Worst 10% of outcomes")
        ax.axvline(var, color=style.BLUE, linestyle="--", label="VaR: their upper end")
        ax.axvline(self.data.cvar[0], color=style.RED, label="CVaR: their mean")
        ax.set(xlabel="Match probability", ylabel="Density", xlim=(0, 1), ylim=(0, None))
        self.legend()

    def crossfit(self) -> None:
        """KBRisk's lead over each other method, with a line for each source and target."""
        data = self.data[self.data.method != "kbrisk"]
        data = data.assign(shifted=data.source != data.target).sort_values("shifted", kind="stable")
        ticks: list[str] = []
        headings, place = [], {}
        for shifted, source, target in (
            data[["shifted", "source", "target"]].drop_duplicates().values
        ):
            heading = f"From {self.label(source)} to" if shifted else "In distribution"
            if heading not in ticks:
                headings.append(len(ticks))
                ticks.append(heading)
            place[source, target] = len(ticks)
            ticks.append(self.label(target))
        methods, looks = data.groupby("method", sort=False), style.lines(list(data.method))
        columns = min(len(methods), _MOST_COLUMNS)
        axes = self.axes(len(methods), columns, 0.75 + 0.13 * len(ticks)) if columns else []
        for n, (ax, (method, rows)) in enumerate(zip(axes, methods, strict=True)):
            y = np.array([place[cell] for cell in zip(rows.source, rows.target, strict=True)])
            clear = (rows.diff_low > 0) | (rows.diff_high < 0)
            colour = looks[method]["color"]
            ax.axvline(0, color=style.BLACK, linewidth=0.5)
            ax.hlines(y, rows.diff_low, rows.diff_high, color=colour)
            for among, fill in ((clear, colour), (~clear, "white")):
                ax.plot(rows.difference[among], y[among], "o", color=colour, mfc=fill)
            for top in headings[1:]:
                ax.axhline(top - 0.5, color=style.GREY, linewidth=0.3)
            ax.sharex(axes[0])
            ax.set(title=f"vs {self.label(method)}", ylim=(len(ticks) - 0.3, -0.5))
            ax.set_yticks(range(len(ticks)), ticks if n % columns == 0 else [""] * len(ticks))
            for top in headings:
                ax.get_yticklabels()[top].set_fontweight("bold")
            ax.tick_params(axis="y", length=0)
            ax.spines.left.set_visible(False)
            ax.locator_params(axis="x", nbins=4)
        self.figure.supxlabel(
            "KBRisk's AUROC less the other method's: right of 0, KBRisk is better.\n"
            "A point is filled if its 95% interval excludes 0.",
        )

    def fig5(self) -> None:
        """The paired change in F1 from adaptation, in distribution."""
        self._adaptation("source", height=2)

    def fig6(self) -> None:
        """The paired change in F1 from adaptation, out of distribution."""
        # As in the paper, the targets that are also sources come last.
        sources = list(self.data.source.unique())
        order = np.lexsort((self.data.target.isin(sources), self.data.source.map(sources.index)))
        self.data = self.data.iloc[order]
        self._adaptation("source", "target", height=1.6)

    def _adaptation(self, *by: str, height: float) -> None:
        data = self.data.assign(variant=self.data.recipe + " " + self.data.selection)
        looks = style.lines(list(_PLOTTED_ADAPTATIONS))
        for ax, panel in self.panels(data, *by, height=height):
            curves = panel.sort_values("percent").groupby("variant")
            before = curves.get_group("before none")
            x = np.arange(len(before))
            ax.axhline(0, color=style.BLACK, linewidth=0.5)
            for variant in _PLOTTED_ADAPTATIONS:
                curve, look = curves.get_group(variant), looks[variant]
                points, margin = 100 * curve.change, 100 * curve.change_interval
                ax.plot(x, points, label=adaptation_name(*variant.split()), ms=3, **look)
                if variant == "paper risk" and margin.notna().any():
                    band = {
                        "color": look["color"],
                        "alpha": 0.2,
                        "linewidth": 0,
                        "label": "Its 95% interval",
                    }
                    ax.fill_between(x, points - margin, points + margin, **band)
            sizes = zip(before.documents, before.f1, strict=True)
            ax.set_xticks(x, [f"{documents}\n({100 * f1:.0f})" for documents, f1 in sizes])
            ax.locator_params(axis="y", nbins=5)
            ax.sharey(self.figure.axes[0])
            place = ax.get_subplotspec()
            if place and place.is_first_col():
                ax.set_ylabel("F1 change (points)")
            else:
                ax.tick_params(labelleft=False)
        self.figure.supxlabel("Training documents (F1 before adaptation, in points)")
        self.legend(above=True)

    def fig7(self) -> None:
        """The covariance of the features that weigh most for Table 5's mention, and their rules.

        It is shown as correlations and variances, since one large variance would hide all else.
        """
        rules = self.data.groupby("row", sort=False).rule.first()
        labels = [_wrap_rule(f"{name}: {rule}") for name, rule in rules.items()]
        lines = max(2, *(len(label.splitlines()) for label in labels))
        (ax,) = self.axes(height=0.9 + 0.125 * lines * max(len(rules), 6))
        self.figure.set_figwidth(style.PAGE)
        covariance = self.data.covariance.to_numpy().reshape(len(rules), -1)
        variances = covariance.diagonal()
        scale = np.sqrt(np.outer(variances, variances))
        percent = 100 * covariance / np.where(scale > 0, scale, np.inf)
        image = ax.imshow(percent, cmap=style.DIVERGING, vmin=-100, vmax=100, aspect="auto")
        for (row, column), value in np.ndenumerate(percent):
            colour = "white" if abs(value) > 60 else style.BLACK
            text = str(round(value)).replace("-", "\N{MINUS SIGN}")
            ax.text(column, row, text, ha="center", va="center", size=style.TINY, color=colour)
        places = range(len(rules))
        ax.set_xticks(places, list(rules.index))
        ax.set_yticks(places, labels)
        beside = ax.secondary_yaxis("right")
        beside.set_yticks(places, [f"{variance:.2g}" for variance in variances])
        beside.set_ylabel("Variance")
        for axis in (ax, beside):
            axis.tick_params(length=0, labelsize=style.TINY)
            axis.spines[:].set_visible(False)
        self.figure.colorbar(image, label="Correlation (%)", location="bottom", aspect=35, pad=0.02)

    def fig8(self) -> None:
        """Perplexity by number of topics."""
        (ax,) = self.axes()
        ax.plot(self.data.topics, self.data.perplexity, marker="o", color=style.BLUE)
        ax.set(xlabel="Topics", ylabel="Held-out perplexity", xlim=(0, None))

    def risk_coverage(self) -> None:
        """The error rate among the links that are kept when the riskiest are dropped."""
        for ax, panel in self.panels(self.data, "source"):
            self._curves(ax, panel, "coverage", "error_rate")
            ax.set(xlabel="Share of links kept", ylabel="Error rate among them", xlim=(0, 1))
            _keep_within_0_and_1(ax)
        self.legend()

    def rule_curve(self) -> None:
        """AUROC and training time by number of rules."""
        quality, cost = self.axes(2, 2)
        data, (look,) = self.data, style.lines(["kbrisk_tuned"]).values()
        quality.errorbar(data.rules, data.auroc, _bars(data.auroc, data.auroc_std), **look)
        quality.set(xlabel="Rules", ylabel=f"AUROC on {self.label(data.source[0])}", xlim=(0, None))
        _keep_within_0_and_1(quality)
        cost.plot(data.rules, data.train_seconds, **look)
        cost.set(xlabel="Rules", ylabel="Seconds to train one seed", xlim=(0, None), ylim=(0, None))

    def audit_curve(self) -> None:
        """The audit's AUROC by number of checked links."""
        looks = style.lines([*self.data["view"], "margin"])
        for ax, panel in self.panels(self.data, "set"):
            for level, curve in panel.groupby("view", sort=False):
                ax.plot(curve.labels, curve.auroc, label=self.label(level), **looks[level])
            gap: dict[str, Any] = looks["margin"] | {"marker": ""}
            ax.axhline(panel.margin_auroc.max(), label="Top-two gap", **gap)
            ax.set(xlabel="Checked links", ylabel="AUROC", xlim=(0, None))
            _keep_within_0_and_1(ax)
        self.legend()


def plot(
    data: list[Path], name: str, study: str, labels: dict[str, str], without: Collection[str] = ()
) -> Figure:
    """The figure `name`, from its CSV files. The demo's says so, lest it pass for a result.

    `without` names methods to leave out. They stay if no other method has an AUROC.
    """
    tables = [
        pd.read_csv(path, dtype=_TEXT, keep_default_na=False, na_values=[""]) for path in data
    ]
    if without and tables[0].auroc[~tables[0].method.isin(without)].notna().any():
        tables = [table[~table.method.isin(without)] for table in tables]
    figures = Figures(tables, NAMES | labels)
    if len(figures.data):
        getattr(figures, name)()
    else:
        figures.figure.text(0.5, 0.5, "The study has no data for this figure.", ha="center")
    if study == "demo" and name not in ("fig2", "fig3"):  # those two show no data
        mark = "Demo data, not a result"
        figures.figure.suptitle(mark, x=0.99, ha="right", size=style.SMALL, color=style.RED)
        figures.grow(_LEGEND_LINE)
    return figures.figure


def draw(
    data: list[Path],
    name: str,
    caption: str,
    study: str,
    labels: dict[str, str],
    png: Path,
    pdf: Path,
    without: Collection[str] = (),
) -> None:
    """Write the figure `name` as PNG and PDF, with its caption and study in their metadata."""
    metadata = {"Title": f"{caption} Study: {study}."}
    with matplotlib.rc_context(style.SETTINGS):
        figure = plot(data, name, study, labels, without)
        figure.savefig(png, metadata=metadata)
        figure.savefig(pdf, metadata=metadata | {"CreationDate": None})
