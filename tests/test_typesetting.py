"""The reference results as Markdown, LaTeX and figures, and as a larger study would have them."""

import re
import subprocess

import matplotlib
import numpy as np
import pandas as pd
import pytest
from helpers import DEFAULTS, ROOT, need, table
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from planning import targets

from kbrisk.io.store import save_state
from kbrisk.study.reporting import style
from kbrisk.study.reporting.diagrams import rule_graph
from kbrisk.study.reporting.figures import draw, plot
from kbrisk.study.reporting.grids import Grid, Section
from kbrisk.study.reporting.latex import latex
from kbrisk.study.reporting.layouts import typeset
from kbrisk.study.reporting.linker_tables import _load_runs

RESULTS = ROOT / "docs/results"
FIVE = ["baseline", "confidnet", "trustscore", "learnrisk", "kbrisk"]


def reference(name):
    return pd.read_csv(RESULTS / f"{name}.csv")


def figure_data(name):
    return [RESULTS / file for file in targets.data_of(name)]


def crossfit_frame():
    """Leads of 0.1, which is clear, and -0.02, which is not."""
    rows = [
        {"source": source, "target": target, "method": method, "auroc": 0.8 - lead}
        | {"difference": lead, "diff_low": lead - 0.03, "diff_high": lead + 0.04}
        for source, target in (("a", "b"), ("a", "a"), ("b", "b"))
        for method, lead in (("baseline", 0.1), ("mine", -0.02), ("kbrisk", 0), ("margin", 0.3))
    ]
    return pd.DataFrame(rows).assign(auroc_low=0.5, auroc_high=0.9, note="", labels="")


def typeset_frame(frame, name, folder, study="s"):
    """The Markdown and the LaTeX of a table."""
    source, markdown, tex = (folder / f"table.{suffix}" for suffix in ("csv", "md", "tex"))
    frame.to_csv(source, index=False)
    caption = targets.TABLES.get(name, "Caption.").format(seeds=20)
    typeset(source, name, caption, study, {}, markdown, tex, targets.left_out(name))
    return markdown.read_text(), tex.read_text()


def cells(markdown):
    """The cells that hold something, by corner, section, row and column."""
    printed = {}
    for block in re.findall(r"(?:^\|.*\n)+", markdown, re.MULTILINE):
        (corner, *tops), _, *lines = (re.split(r" *\| *", row)[1:-1] for row in block.splitlines())
        section = ""
        for side, *values in lines:
            if not any(values):
                section = side.strip("*")
            for top, value in zip(tops, values, strict=True):
                if value not in ("", "-"):
                    printed[corner, section, side, top] = value
    return printed


@pytest.mark.parametrize("name", ["table2", "table2_extended"])
def test_every_number_of_table2_stands_in_its_own_markdown_cell(tmp_path, name):
    whole = reference("table2").assign(labels="").replace("margin", "mine")
    frame = whole[whole.method.isin([*FIVE, "mine"])] if name == "table2" else whole
    best = frame.auroc.round(4).groupby([frame.source, frame.target]).transform("max")
    ours = frame[frame.method == "kbrisk"].set_index(["source", "target"]).auroc
    expected = {}
    for row, highest in zip(frame.itertuples(), best, strict=True):
        block, auroc = (f"From {row.source}", ""), f"{row.auroc:.4f}"
        bold = "**" * (auroc == f"{highest:.4f}")
        paper = f"{row.paper_auroc:.4f}" if pd.notna(row.paper_auroc) else "none"
        expected[*block, row.method, row.target] = f"{bold}{auroc}{bold} ({paper})"
        if pd.notna(row.p_value):
            sign = "+" if ours[row.source, row.target] > row.auroc else "-"
            test = f"{row.p_value:.2g} ({sign})" + r"\*" * (row.p_value < 0.05)
            expected[*block, f"vs {row.method}", row.target] = test
    assert len(expected) > 150
    markdown, _ = typeset_frame(whole, name, tmp_path)
    assert cells(markdown) == expected
    assert ("table2_extended.md" in markdown.replace("\\", "")) == (name == "table2")


def test_table1_says_who_won_each_test(tmp_path):
    frame = pd.DataFrame(
        {
            "method": ["baseline", "trustscore", "learnrisk", "margin"],
            "p_value": [2e-10, 4.5e-14, 0.2, 0.01],
            "difference": [0.02, -0.01, 0.001, -0.05],
            "paper_p_value": [None, 0.055, None, None],
        }
    ).assign(source="s", diff_low=-0.1, diff_high=0.1)
    markdown, tex = typeset_frame(frame, "table1", tmp_path)
    printed = {key[1:3]: cell for key, cell in cells(markdown).items()}
    assert {side: cell for (section, side), cell in printed.items() if not section} == {
        "vs baseline": r"2e-10 (+)\*",
        "vs trustscore": r"4.5e-14 (-)\*",
        "vs learnrisk": "0.2 (+)",
    }
    assert printed["As published", "vs trustscore"] == "0.055"
    assert "-0.010 [-0.100, +0.100]" in printed.values()
    assert r"4.5${\times}10^{-14}$ ($-$)\rlap{*}" in tex
    assert "20 seeds, with one linker and one split" in tex
    assert "vs margin" in typeset_frame(frame, "table1_extended", tmp_path)[0]


def test_our_methods_stay_in_the_papers_layout_if_no_other_has_a_result(tmp_path):
    frames = {name: reference(name) for name in ("table2", "fig4", "fig4_curves")}
    for name, frame in frames.items():
        frame[frame.method == "margin"].to_csv(tmp_path / name)
    markdown, _ = typeset_frame(pd.read_csv(tmp_path / "table2"), "table2", tmp_path)
    assert {key[2] for key in cells(markdown)} == {"margin", "vs margin"}
    data = [tmp_path / "fig4", tmp_path / "fig4_curves"]
    (legend,) = plot(data, "fig4", "s", {}, targets.left_out("fig4")).legends
    assert [text.get_text() for text in legend.texts] == ["margin"]


def test_figure_4_has_the_papers_five_curves_and_their_aurocs():
    figure = plot(figure_data("fig4"), "fig4", "s", {}, targets.left_out("fig4"))
    assert [text.get_text() for text in figure.legends[0].texts] == FIVE
    aurocs = reference("fig4").set_index(["source", "method"]).auroc
    for ax in figure.axes:
        printed = [text.get_text()[:5] for text in ax.get_legend().texts]
        assert printed == [f"{aurocs[ax.get_title(), method]:.3f}" for method in FIVE]


@pytest.mark.parametrize("name", ["fig5", "fig6"])
def test_the_figures_of_adaptation_plot_each_panels_paired_change(name):
    runs = reference(name).query("recipe == 'paper' and selection == 'risk'")
    axes = plot(figure_data(name), name, "s", {}).axes
    assert len(axes) == runs.groupby(["source", "target"]).ngroups
    for ax in axes:
        names = ax.get_title().split("\nto ")
        own = runs[(runs.source == names[0]) & (runs.target == names[-1])].sort_values("percent")
        (line,) = [line for line in ax.lines if line.get_label() == "Paper's recipe"]
        assert np.allclose(line.get_ydata(), 100 * own.change)
        band = ax.collections[0].get_paths()[0].vertices[:, 1]
        assert band.max() == pytest.approx(100 * (own.change + own.change_interval).max())


def test_the_cross_fitted_table_has_all_mentions_and_stars_clear_leads(tmp_path):
    printed = cells(typeset_frame(crossfit_frame(), "crossfit", tmp_path)[0])
    assert printed["In distribution", "", "mine", "b"] == "**0.820** [0.500, 0.900]"
    assert printed["In distribution", "", "vs baseline", "a"] == r"+0.100 [+0.070, +0.140]\*"
    assert printed["From a", "", "vs mine", "b"] == "-0.020"
    assert not any("vs kbrisk" in key for key in printed)


def test_the_cross_fitted_figure_puts_each_lead_on_its_own_line(tmp_path):
    frame = crossfit_frame()
    frame.loc[frame.source != frame.target, "difference"] += 0.01
    frame.to_csv(tmp_path / "crossfit")
    baseline, mine = plot([tmp_path / "crossfit"], "crossfit", "s", {}, ["margin"]).axes
    ticks = [tick.get_text() for tick in baseline.get_yticklabels()]
    assert ticks == ["In distribution", "a", "b", "From a to", "b"]
    filled, hollow = (line for line in baseline.lines if line.get_marker() == "o")
    assert np.allclose(filled.get_xydata(), [[0.1, 1], [0.1, 2], [0.11, 4]])
    assert not len(hollow.get_xdata())
    assert np.allclose(mine.collections[0].get_segments()[0], [[-0.05, 1], [0.02, 1]])


def test_bold_is_the_best_among_methods_with_the_same_labels(tmp_path):
    frame = pd.DataFrame(
        {
            "method": list("abcde"),
            "labels": ["few", "all", "few", "all", "few"],
            "aurc": [0.3, 0.2, 0.4, 0.1, 0.30001],
            "caught_at_5": [0.1, 0.5, 0.2, 0.5, None],
        }
    ).assign(source="s", target="t")
    markdown, tex = typeset_frame(frame, "selective", tmp_path)
    assert {key[:3] for key, cell in cells(markdown).items() if "**" in cell} == {
        ("AURC, from s", "Labels: few", "a"),
        ("AURC, from s", "Labels: few", "e"),
        ("AURC, from s", "Labels: all", "d"),
        ("Caught at 5%, from s", "Labels: few", "c"),
    }
    assert re.findall(r"\\textbf\{(.*?)\}", tex) == ["0.300", "0.300", "0.100", r"20\%"]


def test_claims_are_grouped_by_scope_and_say_whether_they_are_robust(tmp_path):
    frame = pd.DataFrame(
        {"claim": list("abc"), "scope": ["ours", "paper", "paper"], "robust": [True, False, None]}
    ).assign(verdict=["fails", "fails", "holds"], low=None)
    assert list(cells(typeset_frame(frame, "claims", tmp_path)[0]).items()) == [
        (("Claim", "The paper's claims", "b", "Verdict"), "not reproduced in our setting"),
        (("Claim", "The paper's claims", "b", "Robust"), "no"),
        (("Claim", "The paper's claims", "c", "Verdict"), "holds"),
        (("Claim", "Our further questions", "a", "Verdict"), "fails"),
        (("Claim", "Our further questions", "a", "Robust"), "yes"),
    ]
    older, _ = typeset_frame(frame.drop(columns=["scope", "robust"]), "claims", tmp_path)
    assert list(cells(older).values()) == ["fails", "fails", "holds"]


def test_a_table_without_a_layout_loses_no_digits_and_its_text_stays_text(tmp_path):
    frame = pd.DataFrame(
        {"name": ["<b>*a*</b>", "[b](c)"], "doc": ["007", "12"], "p": [3e-20, 0.5], "n": [1, 20]}
    )
    markdown, tex = typeset_frame(frame, "unforeseen", tmp_path)
    printed = cells(markdown)
    assert list(printed.values()) == ["007", "3e-20", "1", "12", "0.5", "20"]
    assert {key[2] for key in printed} == {r"\<b>\*a\*\</b>", r"\[b\](c)"}
    assert r"007 & 3${\times}10^{-20}$ & 1" in tex


def test_a_linker_of_any_name_has_its_place_after_the_prior(tmp_path):
    save_state(tmp_path / "links", "links", {"slots": {"news": np.zeros(2, int)}})
    runs = _load_runs([tmp_path / "links"] * 2, ["mine", "dca"], ["news"] * 2)
    assert [linker for linker, _, _ in runs] == ["prior", "mine", "dca"]


def larger_tables():
    """Tables with more methods, targets and columns than the reference results, by name."""
    table2, claims = reference("table2"), reference("claims")
    more = table2.assign(method=table2.method + " with the labels of another", labels="training")
    table2 = pd.concat([table2.assign(labels="validation"), more])
    return {
        "made_up/crossfit": crossfit_frame(),
        "wide/table2_extended": pd.concat([table2.assign(target=table2.target + s) for s in "ABC"]),
        "scoped/claims": claims.assign(scope="paper", robust=False, verdict="fails").assign(
            paper_effect="consistent",
            detectable=0.1,
            t_test="inconclusive",
            verdict_gold_in_candidates="inconclusive",
        ),
        "varied/sensitivity": pd.concat(
            [claims.assign(variation=f"Variation {n}", scope="paper") for n in range(8)]
            + [claims[:4].assign(variation="no_page", source="aida", auroc=0.9)]
        ),
        "unforeseen": pd.concat([claims.assign(variant=f"variant {n}") for n in range(4)]),
    }


@pytest.mark.slow
def test_every_table_fits_a_two_column_article(tmp_path):
    files = {name: RESULTS / targets.data_of(name)[0] for name in targets.TABLES}
    frames = {name: pd.read_csv(file) for name, file in files.items() if file.exists()}
    frames |= larger_tables()
    floats = [typeset_frame(frame, name, tmp_path)[1] for name, frame in frames.items()]
    awkward = ["AT&T", "100%_Pure", r"\input{x} $#^~<>|", "[a] *b", "Jiří Třanovský Ħ ŉ 東京"]
    latin = " ".join(map(chr, range(0xA1, 0x180)))
    rows = [[text, text] for text in [*awkward, latin[:220], latin[220:], "Long_title" * 20]]
    floats.append(latex("A&B", "awkward", [Grid(awkward[:2], [Section("#1", rows)])], "5%"))
    assert r"AT\&T & \raggedright AT\&T" in floats[-1]

    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,lmodern}"
    body = "\\clearpage\n".join(floats)
    page = rf"{preamble}\usepackage[T1]{{fontenc}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "all.tex").write_text(page)
    command = [need("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert re.findall(r"Overfull.*|Float too large.*", done.stdout) == []
    # A table that continues in another float keeps its number.
    numbers = dict(re.findall(r"newlabel\{(.*?)\}\{\{(\d+)", (tmp_path / "all.aux").read_text()))
    assert sorted(map(int, numbers.values())) == list(range(1, len(floats) + 1))
    assert {"tab:table2", "tab:deep-ed-aida"} < numbers.keys()


def test_only_the_demo_is_marked_and_a_caption_is_only_metadata(tmp_path):
    source, png, pdf = RESULTS / "fig8.csv", tmp_path / "f.png", tmp_path / "f.pdf"
    pixels = {}
    for study, caption in (("real", "One."), ("other", "Two."), ("demo", "Two.")):
        draw([source], "fig8", caption, study, {}, png, pdf)
        pixels[study] = matplotlib.image.imread(png)
        _, tex = typeset_frame(reference("table7"), "table7", tmp_path, study)
        assert (f"Study: {study}.}}" in tex) == (study == "demo")
    assert np.array_equal(pixels["real"], pixels["other"])
    assert not np.array_equal(pixels["other"], pixels["demo"])
    assert b"Two. Study: demo." in png.read_bytes()
    assert b"Two. Study: demo." in pdf.read_bytes()
    assert b"/FontFile2" in pdf.read_bytes()  # an embedded TrueType font


@pytest.mark.slow
@pytest.mark.parametrize("name", targets.FIGURES)
def test_a_figure_is_whole_and_legible_at_its_printed_size_and_keeps_rates_in_range(name):
    with matplotlib.rc_context(style.SETTINGS):
        figure = plot(figure_data(name), name, "demo", {}, targets.left_out(name))
        assert min(text.get_size() for text in figure.findobj(Text) if text.get_text()) >= 6
        figure.draw_without_rendering()
        renderer = FigureCanvasAgg(figure).get_renderer()
        # A layout's own measure leaves out the length of an axis's label.
        labels = [axis.label for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)]
        for part in [*figure.axes, *figure.legends, *filter(Text.get_text, labels)]:
            box = part.get_tightbbox(renderer)
            assert figure.bbox.padded(1).count_contains(box.corners()) == 4, part
    assert figure.get_figwidth() <= 6.5
    if name in ("fig1", "fig4", "fig4_extended", "risk_coverage", "audit_curve"):
        for ax in figure.axes:
            (low, high), drawn = ax.get_ylim(), ax.dataLim
            assert 0 <= low <= drawn.ymin + 1e-9 < drawn.ymax <= high + 1e-9 <= 1 + 1e-9


def test_a_linker_without_errors_on_a_set_named_by_digits_has_tables_and_figures(tmp_path):
    perfect = dict.fromkeys(["auroc", "tpr", "p_value"]) | {"error_rate": 0, "note": "no AUROC"}
    frames = {}
    for name in ("table2", "fig4", "fig4_curves", "risk_coverage"):
        frames[name] = reference(name).query("source == 'aida'").assign(source="2004", **perfect)
        frames[name].to_csv(tmp_path / name)
    markdown, _ = typeset_frame(frames["table2"], "table2", tmp_path)
    assert not cells(markdown)
    assert "2004 to wiki: no AUROC." in markdown

    (roc,) = plot([tmp_path / "fig4", tmp_path / "fig4_curves"], "fig4", "s", {"2004": "A"}).axes
    assert roc.get_title() == "A"
    assert {text.get_text()[:8] for text in roc.get_legend().texts} == {"no AUROC"}
    (errors,) = plot([tmp_path / "risk_coverage"], "risk_coverage", "s", {}).axes
    assert errors.get_ylim()[0] == 0


def test_lines_differ_without_their_colours():
    names = [*(s["name"] for s in DEFAULTS["scorers"] if "table" not in s), *"abcdefgh"]
    looks = style.lines(names).values()
    assert len({(look["linestyle"], look["marker"]) for look in looks}) == len(names)


def test_the_reference_figure_2_is_what_its_rule_writes(tmp_path):
    rule_graph("benchmarks", tmp_path / "fig2.csv")
    assert table(tmp_path / "fig2.csv") == table(RESULTS / "fig2.csv")
