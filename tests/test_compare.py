"""kbrisk compare: its differences, its intervals, and the gate of the manual."""

import json
import logging
import re
import subprocess
import sys
from copy import deepcopy

import numpy as np
import pytest
from helpers import ROOT, save, table
from reviewed import GOLD, LINKS, OTHER, checked, is_wrong, mentions, places, write
from scipy.stats import multivariate_hypergeom

from kbrisk import api
from kbrisk.audit.review.comparison import Gains, changes_in_counts
from kbrisk.cli import main
from kbrisk.study.audits.comparisons import equally_good, try_comparisons


@pytest.fixture(autouse=True)
def summaries(caplog):
    caplog.set_level(logging.INFO, "kbrisk")


def versions():
    """An old output that misses links, and a better one that drops and changes some."""
    old, new = deepcopy(LINKS[:60]), deepcopy(OTHER[:60])
    for document in old[::2]:
        del document["mentions"][:4]
    for document in new[::3]:
        document["mentions"][-1]["entity"] = None
    return old, new


OLD, NEW = versions()


def entities(documents):
    return {(id, m["start"]): m["entity"] for id, m in mentions(documents) if m["entity"]}


def truth(old, new):
    def counts(documents):
        wrong = [is_wrong(id, m) for id, m in mentions(documents) if m["entity"]]
        return np.array([len(wrong) - sum(wrong), sum(wrong), len(wrong) - 2 * sum(wrong)])

    return dict(zip(("right", "wrong", "net"), counts(new) - counts(old), strict=True))


def differing(old, new):
    return {place for place, _ in entities(old).items() ^ entities(new).items()}


def test_only_differences_are_drawn_and_nothing_tells_whose_link_is_shown():
    drawn = api.compare(OLD, NEW, 120)
    assert len(places(drawn)) == 120 and places(drawn) < differing(OLD, NEW)
    both = entities(OLD).keys() & entities(NEW).keys() & places(drawn)
    assert {entities(drawn)[place] == entities(NEW)[place] for place in both} == {True, False}
    assert all(c["score"] is None for _, m in mentions(drawn) for c in m["candidates"])
    assert places(api.compare(NEW[::-1], OLD, 120)) == places(drawn)
    assert places(api.compare(OLD, NEW, 120, seed=1)) != places(drawn)


def test_a_sample_covers_the_truth_and_all_verdicts_give_it_exactly():
    verdicts, expected = checked(api.compare(OLD, NEW, 60)), truth(OLD, NEW)
    found, whole = (api.compare(OLD, NEW, verdicts=v) for v in (verdicts, checked(LINKS)))
    assert (found.differing, found.checked) == (len(differing(OLD, NEW)), 60)
    assert (found.added, found.dropped) == (120, 20)
    for name, true in expected.items():
        assert getattr(found, name)["low"] < true < getattr(found, name)["high"]
        assert set(getattr(whole, name).values()) == {true}
    back = api.compare(NEW, OLD, verdicts=verdicts)
    assert back.is_worse and not found.is_worse and back.net["high"] == -found.net["low"]


@pytest.mark.parametrize("counts", [(150, 0, 50), (60, 80, 60), (190, 4, 6), (10, 30, 160)])
def test_the_interval_covers_95_percent_of_all_possible_samples(counts):
    """`counts` are the changed links that gain, tie and lose. The chances are exact."""
    size, total, covered = 40, sum(counts), 0
    sampled = np.arange(total) < size
    for gained in range(size + 1):
        for lost in range(size + 1 - gained):
            seen = gained, size - gained - lost, lost
            if (chance := multivariate_hypergeom.pmf(seen, counts, size)) > 1e-6:
                least, most = (np.repeat([1, 0, -1, n], [*seen, total - size]) for n in (-1, 1))
                gains = Gains(least, most, np.zeros(total, int), sampled)
                right = changes_in_counts(gains, sampled)["right"]
                covered += chance * (right["low"] <= counts[0] - counts[2] <= right["high"])
    assert 0.95 <= covered < 0.999


def test_a_version_that_was_mended_at_the_last_sample_is_not_judged_by_it():
    poor = deepcopy(LINKS[:60])
    for _, mention in mentions(poor):
        mention["entity"] += " 2"
    poor[::2] = deepcopy(LINKS[:60:2])
    first = checked(api.compare(LINKS[:60], poor, 60))
    mended = api.apply(poor, first)
    for _, mention in mentions(mended):
        mention.pop("original_score", None)
    with pytest.raises(api.InputError, match="no sample of these two files"):
        api.compare(LINKS[:60], mended, verdicts=first)
    second = checked(api.compare(LINKS[:60], mended, 60, verdicts=first))
    found = api.compare(LINKS[:60], mended, verdicts=[first, second])
    assert found.is_worse
    assert found.net["low"] <= truth(LINKS[:60], mended)["net"] <= found.net["high"]


def test_no_check_is_asked_for_twice(caplog):
    earlier = checked(api.sample(LINKS[:60], 300))
    first = api.compare(OLD, NEW, 50, verdicts=earlier)
    assert {(id, m["start"]) for id, m in mentions(first) if "gold" in m} == (
        places(first) & places(earlier)
    )
    second = api.compare(OLD, NEW, 20, verdicts=[earlier, checked(first)])
    assert len(places(first) | places(second)) == 70
    verdicts = [earlier, checked(first), checked(second)]
    assert api.compare(OLD, NEW, verdicts=verdicts).checked == 70
    rest = api.compare(OLD, NEW, 1000, verdicts=verdicts)
    assert places(rest) == differing(OLD, NEW).difference(*map(places, verdicts))
    verdicts.append(checked(rest))
    assert set(api.compare(OLD, NEW, verdicts=verdicts).net.values()) == {truth(OLD, NEW)["net"]}
    assert api.compare(OLD, NEW, 10, verdicts=verdicts) == []
    assert "No difference is left to check" in caplog.text


def said(documents):
    documents = deepcopy(documents)
    for id, mention in mentions(documents):
        mention["verdict"] = "wrong" if is_wrong(id, mention) else "right"
    return documents


def test_a_bare_no_leaves_the_other_entity_open_until_the_next_round(caplog):
    first = said(api.compare(OLD, NEW, 1000))
    found, net = api.compare(OLD, NEW, verdicts=first), truth(OLD, NEW)["net"]
    assert found.unsettled and found.net["low"] <= net <= found.net["high"]
    second = api.compare(OLD, NEW, 1000, verdicts=first)
    assert len(places(second)) == found.unsettled
    assert not entities(second).items() & entities(first).items()
    assert set(api.compare(OLD, NEW, verdicts=[first, said(second)]).net.values()) == {net}
    for _, mention in mentions(first):
        del mention["entity"], mention["candidates"]
    assert api.compare(OLD, NEW, verdicts=first).unsettled == found.changed
    assert "but not of which entity" in caplog.text


def test_deleting_the_errors_from_a_sample_gains_nothing():
    verdicts = checked(api.compare(NEW, OLD, 80))
    fewer = api.compare(NEW, OLD, verdicts=verdicts[10:])
    full = api.compare(NEW, OLD, verdicts=verdicts)
    assert fewer.unsettled == len(mentions(verdicts[:10]))
    assert fewer.net["low"] <= full.net["low"] and fewer.net["high"] > full.net["high"]


def test_tables_of_terms_in_another_order_and_spelling(tmp_path, caplog):
    terms = ["flu", "gout", "flu", "mumps", "croup", "acne"]
    gold = dict(zip(terms, ["D1", "D2", "D1", "D3", "D4", "D5"], strict=True))
    old, new = (
        [{"term": term, "code": id} for term, id in zip(terms, ids, strict=True)]
        for ids in (
            ["D9", "D2", "D9", "", "D7", "D5"],
            ["MESH:D1", "MESH:D2", "MESH:D1", "MESH:D8", "", "MESH:D5"],
        )
    )
    columns, sheet = "mention=term,entity=code", tmp_path / "sample.csv"
    api.compare(old, new[::-1], 10, sheet, html=tmp_path / "page.html", columns=columns)
    rows = [row | {"gold": gold[row["mention"]]} for row in table(sheet)]
    assert {(r["entity"], r["other_entity"]) for r in rows if r["mention"] == "flu"} <= {
        ("D9", "MESH:D1"),
        ("MESH:D1", "D9"),
    }
    found = api.compare(old, new, verdicts=save(rows, sheet), columns=columns)
    assert (found.differing, found.right["difference"], found.wrong["difference"]) == (4, 2, -2)
    assert found.changes[0] == {"mention": "flu", "old": "D9", "new": "MESH:D1", "count": 2}
    assert "2 × 'flu': D9 → MESH:D1" in caplog.text
    with pytest.raises(api.InputError, match="holds verdicts"):
        api.compare(old, new, 10, sheet, columns=columns)


def as_sheet(documents, offsets):
    return [
        {
            "doc": d["id"],
            "left": d["text"][: m["start"]][-30:],
            "mention": d["text"][m["start"] : m["end"]],
            "right": d["text"][m["end"] :][:30],
            "entity": m["entity"],
        }
        | ({"start": m["start"], "end": m["end"]} if offsets else {})
        for d in documents
        for m in d["mentions"]
        if m["entity"]
    ]


@pytest.mark.parametrize("offsets", [True, False])
@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_sheets_of_snippets_give_what_their_documents_give(offsets, suffix, tmp_path):
    old, new, out = as_sheet(OLD, offsets), as_sheet(NEW, offsets), tmp_path / f"sample.{suffix}"
    gold = {
        (d["id"], d["text"][m["start"] : m["end"]]): GOLD[d["id"], m["start"]]
        for d in LINKS
        for m in d["mentions"]
    }
    verdicts = api.compare(old, new, 1000, out)
    for d in verdicts:
        for m in d["mentions"]:
            m["gold"] = gold[int(d["id"]), d["text"][m["start"] : m["end"]]]
    if suffix == "csv":
        verdicts = [row | {"gold": gold[int(row["doc"]), row["mention"]]} for row in table(out)]
    expected = api.compare(OLD, NEW, verdicts=checked(LINKS))
    for own in (verdicts, checked(LINKS)):
        found = api.compare(old, new, verdicts=own)
        assert (found.differing, found.net) == (expected.differing, expected.net)


def test_neither_a_broken_run_nor_a_longer_one_passes_for_a_gain(caplog):
    verdicts = checked(LINKS)
    assert api.compare(LINKS[:20], LINKS[:10], verdicts=verdicts).is_worse
    assert api.compare(LINKS[:10], LINKS[:20]).differing == 0
    assert "count as dropped" in caplog.text and "are left out" in caplog.text
    renamed = [document | {"id": document["id"] + 1} for document in LINKS[:10]]
    assert api.compare(LINKS[:10], renamed).differing == 0


def test_bad_input_gets_a_message(tmp_path, capsys):
    old, out = write(tmp_path / "old.jsonl", OLD), str(tmp_path / "out.jsonl")
    drawn = write(tmp_path / "drawn.jsonl", api.compare(OLD, NEW, 20))
    coded = [d | {"mentions": [m | {"entity": "Q1"} for m in d["mentions"]]} for d in NEW]
    for new, arguments, message in (
        (NEW, ["--fail-if-worse"], "have no verdict, and no sample"),
        (NEW, ["--verdicts", drawn, "--fail-if-worse"], "No sampled mention has a verdict yet"),
        (NEW, ["--size", "0", "--out", out], "Give a number of mentions"),
        (NEW, ["--size", "5"], "Name the sample's file"),
        (NEW, ["--html", out], "Give its --size"),
        (NEW, ["--size", "5", "--out", old], "the input"),
        (LINKS[60:], [], "has no document with the text"),
        ([NEW[0] | {"text": NEW[0]["text"] + " More."}, *NEW[1:]], [], "has another text"),
        (coded, [], "seem to be of another kind"),
    ):
        assert main(["compare", old, write(tmp_path / "new.jsonl", new), *arguments]) == 1
        assert message in capsys.readouterr().err
    assert not (tmp_path / "out.jsonl").exists()


def test_the_manuals_ci_job(tmp_path):
    manual = (ROOT / "docs/compare.md").read_text("utf-8")
    (script,) = re.findall(r"```sh\n(#!/bin/sh.*?)```", manual, re.DOTALL)
    script = f'kbrisk() {{ "{sys.executable}" -m kbrisk "$@"; }}\n{script}'
    (tmp_path / "verdicts").mkdir()

    def job(released, new):
        write(tmp_path / "released.jsonl", released), write(tmp_path / "new.jsonl", new)
        return subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True).returncode

    assert job(OLD, OLD) == 0
    assert job(OLD, NEW) == 1 and (tmp_path / "to-check.html").is_file()
    drawn = map(json.loads, (tmp_path / "to-check.jsonl").read_text().splitlines())
    write(tmp_path / "verdicts/first.jsonl", checked(list(drawn)))
    assert job(OLD, NEW) == 0
    figures = json.loads((tmp_path / "comparison.json").read_text())
    assert figures["net"]["difference"] == truth(OLD, NEW)["net"]
    # A later change that undoes half of the gain needs no new check.
    assert job(NEW, OLD[:30] + NEW[30:]) == 3


def test_the_study_draws_as_the_command_does_and_finds_every_difference(tmp_path):
    files = {
        name: {"news": write(tmp_path / f"{name}.jsonl", checked(documents))}
        for name, documents in (("old", OLD), ("new", NEW))
    }
    try_comparisons({"cities": files}, 40, 100, "test", tmp_path / "table.csv")
    (row,) = table(tmp_path / "table.csv")
    assert int(row["net"]) == truth(OLD, NEW)["net"] and float(row["shown_better"]) > 0.9
    assert float(row["coverage"]) > 0.9 and float(row["equal_failed"]) < 0.1
    found = api.compare(OLD, NEW, verdicts=checked(api.compare(OLD, NEW, 40)))
    assert float(row["width"]) == pytest.approx(found.net["high"] - found.net["low"], rel=0.3)


@pytest.mark.parametrize("seed", range(5))
def test_an_equally_good_version_has_no_net_gain(seed):
    random = np.random.default_rng(seed)
    more_links = random.integers(-1, 2, 101)
    right = np.where(
        more_links, more_links * random.integers(0, 2, 101), random.integers(-1, 2, 101)
    )
    level = equally_good(Gains(right, right, more_links, np.ones(101, bool)), random)
    net = 2 * level.least - level.more_links
    assert net.sum() == 0 and abs(net).sum() >= abs(2 * right - more_links).sum() - 3
