"""Each figure, drawn from its CSV file alone."""

import textwrap
from collections.abc import Iterator
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kbrisk.reporting import style


class Figures:
    """One method a figure."""

    def __init__(self, tables: list[pd.DataFrame], labels: dict[str, str]) -> None:
        self.data, self.curves, self.labels = tables[0], tables[-1], labels
        self.figure = Figure()

    def axes(self, rows: int = 1, columns: int = 1, scale: float = 1) -> list[Axes]:
        width, height = style.PANEL
        self.figure.set_size_inches(max(5, scale * width * columns), scale * height * rows + 0.6)
        return list(self.figure.subplots(rows, columns, squeeze=False).ravel())

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def panels(self, data: pd.DataFrame, *by: str) -> Iterator[tuple[Axes, pd.DataFrame]]:
        groups = data.groupby(list(by), sort=False)
        rows = data[by[0]].nunique() if len(by) > 1 else 1
        axes = self.axes(rows, len(groups) // rows, 0.8 if len(groups) > 6 else 1)
        for ax, (names, group) in zip(axes, groups, strict=True):
            ax.set_title(" to ".join(self.label(name) for name in names))
            yield ax, group

    def legend_below(self, columns: int) -> None:
        handles = self.figure.axes[0].get_legend_handles_labels()
        columns = min(columns, int(self.figure.get_figwidth() / 1.6))
        self.figure.legend(*handles, loc="outside lower center", ncols=columns)

    def _roc(self, areas: dict[tuple[str, str], str]) -> None:
        for ax, panel in self.panels(self.curves, "source"):
            ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.5)
            for (source, method), curve in panel.groupby(["source", "method"], sort=False):
                label = self.label(method) + areas.get((source, method), "")
                ax.plot([0, *curve.fpr], [0, *curve.tpr], label=label, **style.line(method))
            ax.set(
                xlabel="False positive rate",
                ylabel="True positive rate",
                xlim=(0, 1),
                ylim=(0, 1.01),
            )
            ax.legend(loc="lower right", frameon=True, edgecolor="none", labelspacing=0.25)

    def fig1(self) -> None:
        self._roc({})

    def fig4(self) -> None:
        rows = self.data.dropna(subset="auroc").itertuples()
        self._roc({(row.source, row.method): f" ({row.auroc:.3f})" for row in rows})

    def fig2(self) -> None:
        before = {name: set[str]() for name in sorted({*self.data.before, *self.data.after})}
        for edge in self.data.itertuples():
            before[edge.after].add(edge.before)
        depth: dict[str, int] = {}
        ancestors: dict[str, set[str]] = {}
        for name in TopologicalSorter({n: sorted(b) for n, b in before.items()}).static_order():
            implied = set().union(*(ancestors[parent] for parent in before[name]))
            ancestors[name] = implied | before[name]
            before[name] -= implied  # an edge that a longer path implies is clutter
            depth[name] = 1 + max((depth[parent] for parent in before[name]), default=0)
        place: dict[str, tuple[float, float]] = {}
        for level in range(1, max(depth.values()) + 1):
            names = [name for name in before if depth[name] == level]
            names.sort(key=lambda name: np.mean([place[p][0] for p in before[name]] or [0]))
            place |= {name: (n - (len(names) - 1) / 2, -level) for n, name in enumerate(names)}
        (ax,) = self.axes()
        self.figure.set_size_inches(6, 0.45 * max(depth.values()) + 0.6)
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": style.BLUE}
        for name, (x, y) in place.items():
            ax.text(x, y, name.replace("_", " "), ha="center", va="center", bbox=box, zorder=4)
            for parent in sorted(before[name]):
                bend = (
                    0.45 * (depth[name] - depth[parent] > 1) * (1 if place[parent][0] < 0 else -1)
                )
                arrow = {
                    "arrowstyle": "->",
                    "color": style.GREY,
                    "connectionstyle": f"arc3,rad={bend}",
                }
                ax.annotate(
                    "", (x, y + 0.25), (place[parent][0], place[parent][1] - 0.2), arrowprops=arrow
                )
        reach = max(abs(x) for x, _ in place.values()) + 0.7
        ax.set(xlim=(-reach, reach), ylim=(-max(depth.values()) - 0.5, -0.5))
        ax.set_axis_off()

    def fig3(self) -> None:
        (ax,) = self.axes()
        x, y, var = self.data.probability, self.data.density, self.data["var"][0]
        ax.plot(x, y, color=style.BLACK)
        ax.fill_between(x, y, where=x <= var, color=style.SKY, label="Worst 10% of outcomes")
        ax.axvline(var, color=style.BLUE, linestyle="--", label="VaR: their upper end")
        ax.axvline(self.data.cvar[0], color=style.RED, label="CVaR: their mean")
        ax.set(xlabel="Match probability", ylabel="Density", xlim=(0, 1), ylim=(0, None))
        self.legend_below(3)

    def fig5(self) -> None:
        for ax, panel in self.panels(self.data, "source"):
            self._adaptation(ax, panel)
        self.legend_below(5)

    def fig6(self) -> None:
        for ax, panel in self.panels(self.data, "source", "target"):
            self._adaptation(ax, panel)
        self.legend_below(5)

    def _adaptation(self, ax: Axes, panel: pd.DataFrame) -> None:
        for (recipe, selection), own in panel.groupby(["recipe", "selection"], sort=False):
            look, own = style.line(f"{recipe} {selection}"), own.sort_values("documents")
            label = "Before" if recipe == "before" else f"{recipe.title()} recipe, by {selection}"
            main = selection in ("none", "risk")
            look |= {"marker": "o", "zorder": 3} if main else {"linewidth": 0.9}
            ax.plot(own.documents, own.f1, label=label, **look)
            if main:
                band = own.f1 - own.f1_interval, own.f1 + own.f1_interval
                ax.fill_between(own.documents, *band, color=look["color"], alpha=0.1, linewidth=0)
        ax.set(xlabel="Training documents", ylabel="F1, with 95% bands")

    def fig7(self) -> None:
        (ax,) = self.axes(scale=1.3)
        names = list(self.data.row.unique())
        matrix = self.data.covariance.to_numpy().reshape(len(names), -1)
        limit = np.abs(matrix).max()
        image = ax.imshow(matrix, cmap=style.DIVERGING, vmin=-limit, vmax=limit)
        ax.set_xticks(range(len(names)), names, rotation=90)
        ax.set_yticks(range(len(names)), names)
        self.figure.colorbar(image, label="Covariance")

    def fig8(self) -> None:
        (ax,) = self.axes()
        ax.plot(self.data.topics, self.data.perplexity, marker="o", color=style.BLUE)
        ax.set(xlabel="Topics", ylabel="Held-out perplexity")

    def risk_coverage(self) -> None:
        for ax, panel in self.panels(self.data, "source"):
            for method, own in panel.groupby("method", sort=False):
                ax.plot(
                    own.coverage, own.error_rate, label=self.label(method), **style.line(method)
                )
            ax.set(xlabel="Share of links kept", ylabel="Error rate among them", ylim=(0, None))
        self.legend_below(5)

    def rule_curve(self) -> None:
        quality, cost = self.axes(1, 2)
        look: dict[str, Any] = {"marker": "o"} | style.line("kbrisk_tuned")
        quality.errorbar(self.data.rules, self.data.auroc, self.data.auroc_std.fillna(0), **look)
        quality.set(xlabel="Rules", ylabel=f"AUROC on {self.label(self.data.source[0])}")
        cost.plot(self.data.rules, self.data.train_seconds, **look)
        cost.set(xlabel="Rules", ylabel="Seconds to train one seed", ylim=(0, None))

    def audit_curve(self) -> None:
        for ax, panel in self.panels(self.data, "set"):
            for view, own in panel.groupby("view", sort=False):
                ax.plot(
                    own.labels, own.auroc, marker="o", label=f"Given {view}", **style.line(view)
                )
            ax.axhline(panel.margin_auroc.max(), label="Top-two gap", **style.line("margin"))
            ax.set(xlabel="Checked links", ylabel="AUROC")
        self.legend_below(5)


def draw(
    data: list[Path],
    name: str,
    caption: str,
    study: str,
    labels: dict[str, str],
    png: Path,
    pdf: Path,
) -> None:
    with matplotlib.rc_context(style.SETTINGS):
        tables = [pd.read_csv(path, keep_default_na=False, na_values=[""]) for path in data]
        figures = Figures(tables, labels)
        if len(figures.data):
            getattr(figures, name)()
        else:
            figures.figure.text(0.5, 0.5, "The study has no data for this figure.", ha="center")
        width = int(13 * figures.figure.get_figwidth())
        figures.figure.suptitle(textwrap.fill(f"{caption} Study: {study}.", width))
        figures.figure.savefig(png)
        figures.figure.savefig(pdf, metadata={"CreationDate": None})
