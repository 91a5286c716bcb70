"""`kbrisk report`: its estimates against known gold, its causes, and its page without checks."""

import json
import subprocess
import sys

import numpy as np
import pytest
from reviewed import LINKS, checked, is_wrong, mentions, write

from kbrisk import api
from kbrisk.audit.findings.evidence import Evidence
from kbrisk.audit.review.sampling import Sample, first_round
from kbrisk.cli import main
from kbrisk.links.outcomes import Outcome

SCORES = np.array([mention["score"] for _, mention in mentions(LINKS)])
WRONG = np.array([is_wrong(*link) for link in mentions(LINKS)])


def parts(report):
    cuts = (part for cut in report.thresholds for part in (cut.kept, cut.dropped))
    return [*cuts, *(part for own in report.breakdowns.values() for part in own)]


def test_with_every_link_checked_the_figures_are_the_true_counts():
    report = api.report(LINKS, checked(LINKS))
    assert len(report.thresholds) == 9 and report.checked_wrong == WRONG.sum()
    for cut in report.thresholds:
        kept = float(cut.label.removeprefix("≥ ")) <= SCORES
        assert cut.kept.links == kept.sum()
        assert cut.kept.error_rate == pytest.approx([WRONG[kept].mean()] * 3)
        assert cut.dropped.error_rate == pytest.approx([WRONG[~kept].mean()] * 3)


def test_a_sample_gives_the_estimate_of_the_estimate_command_and_only_its_links_count():
    sample = checked(api.sample(LINKS, 200))
    alone = api.report(LINKS, sample)
    assert alone.estimate == api.estimate(LINKS, sample)
    picked = [d | {"mentions": [m for m in d["mentions"] if m["score"] < 0.1]} for d in LINKS]
    more = api.report(LINKS, [sample, checked(picked)])
    assert more.checked_wrong > alone.checked_wrong and parts(more) == parts(alone)
    assert [cause.share for cause in more.causes] == [cause.share for cause in alone.causes]


@pytest.mark.parametrize(("size", "has_order"), [(60, True), (300, True), (300, False)])
def test_a_parts_interval_covers_and_its_estimate_is_weighted(size, has_order):
    random = np.random.default_rng(0)
    risk = random.random(3000) ** 3
    wrong, part = random.random(3000) < risk, random.random(3000) < 0.3
    found = []
    for seed in range(200):
        sample = first_round("f", risk, np.arange(3000), size, seed, max_error=0.05)
        outcome = np.where(wrong, Outcome.WRONG_ENTITY, Outcome.RIGHT) * sample.sampled
        sample = sample if has_order else Sample(sample.plan, sample.stratum)
        found.append(Evidence(sample, outcome).error_rate(part))
    (estimate, low, high), truth = np.transpose(found), wrong[part].mean()
    assert ((low <= truth) & (truth <= high)).mean() >= 0.93
    assert estimate.mean() == pytest.approx(truth, abs=0.03)  # unweighted, it is about half
    assert size < 300 or (high - low).mean() < (0.2 if has_order else 0.5)


@pytest.mark.parametrize("verdicts", [None, checked(LINKS[:30])], ids=["none", "picked"])
def test_without_a_sample_there_is_no_estimate(verdicts, tmp_path):
    report = api.report(LINKS, verdicts, tmp_path / "report.html")
    assert report.estimate is None and parts(report)
    assert not any(part.error_rate for part in parts(report))
    assert not any(cause.share for cause in report.causes)
    page = (tmp_path / "report.html").read_text()
    assert "interval:" not in page and "Error rate" not in page
    assert ("no random sample" if verdicts else "These links are unchecked") in page


def test_each_error_gets_its_cause():
    cases = {
        "wrong_span": {"verdict": "wrong_span"},
        "no_mention": {"verdict": "not_a_mention"},
        "no_entry": {"gold": "NIL"},
        "unexplained": {"verdict": "wrong"},
        "not_a_candidate": {"gold": "Paris (band)"},
        "namesake": {"gold": "Paris, Texas"},
        "outranked": {"gold": "Hilton"},
    }
    link = {
        "start": 0,
        "end": 5,
        "entity": "Paris",
        "candidates": ["Paris", "Paris, Texas", "Hilton"],
    }
    links = [{"id": id, "text": "Paris won.", "mentions": [link]} for id in cases]
    verdicts = [d | {"mentions": [link | cases[d["id"]]]} for d in links]
    causes = api.report(links, verdicts).causes
    assert {cause.name: cause.rows for cause in causes} == {id: [n] for n, id in enumerate(cases)}


def test_columns_with_few_values_are_shown_and_others_when_named():
    rows = [
        {"mention": f"term {n}", "entity": f"E:{n}", "team": "ab"[n % 2], "year": 1990 + n}
        | {"type": "gene" if n < 10 else "disease"}
        for n in range(40)
    ]

    def sizes(**options):
        found = api.report(rows, **options).breakdowns.items()
        return {title: {part.label: part.links for part in own} for title, own in found}

    assert sizes() == {"entity type": {"disease": 30, "gene": 10}, "“team”": {"a": 20, "b": 20}}
    assert sizes(by="Year")["“year”"]["1990 to 1997"] == 8
    with pytest.raises(api.InputError, match="'month'.*'team', 'year'"):
        sizes(by="month")


def test_a_threshold_on_distances_keeps_the_low_ones():
    cut = api.report(LINKS, scores="lower").thresholds[0]
    assert cut.kept.links == (float(cut.label.removeprefix("≤ ")) >= SCORES).sum() > 1300


def test_the_command_needs_only_the_light_install_and_names_the_next(tmp_path, capsys):
    links, page = write(tmp_path / "links.jsonl", LINKS[:5]), str(tmp_path / "report.html")
    verdicts = write(tmp_path / "verdicts.jsonl", checked(LINKS[:5]))
    assert (
        main(["report", links, "--verdicts", verdicts, "--out", page, "--fixes", page + ".csv"])
        == 0
    )
    assert f"--fixes {page}.csv --out corrected.jsonl" in capsys.readouterr().err
    absent = dict.fromkeys(["matplotlib", "pandas", "pyarrow", "sklearn", "torch"])
    program = (
        f"import sys; sys.modules.update({absent}); from kbrisk import api; "
        f"api.report(*{json.dumps([links, verdicts, page])})"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
