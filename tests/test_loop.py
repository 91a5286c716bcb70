"""sample, estimate, audit --verdicts and apply, as a team would use them."""

import csv
import logging
import re
from copy import deepcopy

import numpy as np
import pytest
from reviewed import GOLD, LINKS, OTHER, checked, is_wrong, mentions, places, say, write

from kbrisk import api
from kbrisk.cli import main

TRUE_RATE = np.mean([is_wrong(*mention) for mention in mentions(LINKS)])


@pytest.fixture(scope="module")
def sample():
    return api.sample(LINKS, 300, max_error=0.05)


@pytest.fixture(autouse=True)
def summaries(caplog):
    caplog.set_level(logging.INFO, "kbrisk")


def test_a_sample_depends_on_the_seed_and_not_on_the_files_order(sample):
    backwards = [d | {"mentions": d["mentions"][::-1]} for d in LINKS[::-1]]
    assert len(places(sample)) == 300 and all(m["note"] == "mine" for _, m in mentions(sample))
    assert places(api.sample(backwards, 300, max_error=0.05)) == places(sample)
    assert len(places(api.sample(LINKS, 300, max_error=0.05, seed=1)) & places(sample)) < 120


def test_the_estimate_covers_the_truth_and_only_drawn_links_count(sample, caplog):
    found = api.estimate(LINKS, checked(sample))
    assert (found.links, found.checked) == (1500, 300)
    assert found.low < TRUE_RATE < found.high and "missed are not counted" in caplog.text
    errors = [d | {"mentions": [m for m in d["mentions"] if is_wrong(d["id"], m)]} for d in LINKS]
    assert api.estimate(LINKS, [checked(errors), checked(sample)]) == found
    with pytest.raises(api.InputError, match="None of the verdicts is on a sampled link"):
        api.estimate(LINKS, checked(errors))
    whole = api.estimate(LINKS, checked(LINKS), against=OTHER)
    assert (whole.low, whole.high) == pytest.approx((TRUE_RATE, TRUE_RATE))
    gap = TRUE_RATE - np.mean([is_wrong(*mention) for mention in mentions(OTHER)])
    assert (whole.against[0]["low"], whole.against[0]["high"]) == pytest.approx((gap, gap))


def test_a_drawn_link_is_unsettled_whether_it_is_skipped_unsure_or_deleted(sample):
    skipped, unsure, deleted = checked(sample), checked(sample), checked(sample)[20:]
    for (_, first), (_, second) in zip(mentions(skipped[:20]), mentions(unsure[:20]), strict=True):
        del first["gold"]
        second["verdict"] = "unsure"
    full, *others = (api.estimate(LINKS, v) for v in (checked(sample), skipped, unsure, deleted))
    assert others[0] == others[1] == others[2]
    assert others[0].unsettled == len(mentions(sample[:20])) and others[0].high > full.high + 0.05


def test_errors_are_estimated_by_kind_and_against_another_linker(sample, caplog):
    verdicts = checked(sample)
    for id, mention in mentions(verdicts):
        if is_wrong(id, mention) and id % 2:
            mention["verdict"] = "wrong_span"
    found = api.estimate(LINKS, verdicts, against=OTHER)
    rates = {kind: shares["error_rate"] for kind, shares in found.kinds.items()}
    assert {kind for kind in rates if rates[kind]} == {"wrong_entity", "wrong_span"}
    assert sum(rates.values()) == pytest.approx(found.error_rate)
    # A wrong span is as wrong for the other linker, so only wrong entities make it the better.
    assert found.against[0]["low"] < 0 and "does not show which is better" in caplog.text
    found = api.estimate(LINKS, checked(sample), against=OTHER)
    assert found.against[0]["low"] > 0 and "is better there" in caplog.text


def test_a_second_round_adds_to_the_first_and_a_separate_sample_does_not(sample, caplog):
    second = api.sample(LINKS, 200, verdicts=checked(sample))
    assert len(places(second) | places(sample)) == 500
    one, both = (
        api.estimate(LINKS, v) for v in (checked(sample), [checked(second), checked(sample)])
    )
    assert both.checked == 500 and both.high - both.low < one.high - one.low
    assert api.estimate(LINKS, checked(second)).unsettled == 300
    separate = checked(api.sample(LINKS, 100, seed=5))
    assert api.estimate(LINKS, [separate, checked(sample)]) == one
    assert "2 separate samples" in caplog.text
    api.audit(LINKS, verdicts=[separate, checked(sample)], max_error=0.05)
    assert "With 90% confidence" in caplog.text


def test_verdicts_leave_the_queue_calibrate_and_accept(sample, caplog):
    judged = api.audit(LINKS, verdicts=checked(sample), max_error=0.05)
    assert [link.checked for link in judged] == [False] * 1200 + [True] * 300
    wrong = np.array([link.entity != GOLD[int(link.doc), link.start] for link in judged])
    accept = np.array([link.accept for link in judged])
    assert np.array_equal(accept[1200:], ~wrong[1200:])
    assert accept[:1200].sum() > 700 and wrong[:1200][accept[:1200]].mean() <= 0.05
    # The sample has few of the risky links, so it must be weighted to speak for the others.
    expected = sum(link.error_probability for link in judged[:1200]) + wrong[1200:].sum()
    found = api.estimate(LINKS, checked(sample))
    assert expected / 1500 == pytest.approx(found.error_rate, rel=0.15)
    assert wrong[1200:].mean() < found.low < expected / 1500 < found.high
    assert f"Accepted {accept[:1200].sum():,} of the 1,200 unchecked" in caplog.text


def test_without_grounds_nothing_is_accepted_and_the_cure_is_named(caplog):
    for verdicts, cure in (
        (checked(LINKS[:40]), "only a sample of this file can support a promise"),
        (checked(api.sample(LINKS, 25, max_error=0.05)), r"about \d+ more checks"),
    ):
        judged = api.audit(LINKS, verdicts=verdicts, max_error=0.05)
        assert not any(link.accept for link in judged if not link.checked)
        assert re.search(cure, caplog.text)


def test_a_sheet_gives_what_the_documents_give(sample, tmp_path):
    api.sample(LINKS, 300, tmp_path / "sample.csv", max_error=0.05, html=tmp_path / "page.html")
    with (tmp_path / "sample.csv").open(encoding="utf-8-sig") as file:
        rows = [r | {"gold": GOLD[int(r["doc"]), int(r["start"])]} for r in csv.DictReader(file)]
    with (tmp_path / "checked.csv").open("w") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    sheet, documents = tmp_path / "checked.csv", checked(sample)
    assert api.estimate(LINKS, sheet) == api.estimate(LINKS, documents)
    first, second = (api.audit(LINKS, verdicts=v, max_error=0.05) for v in (sheet, documents))
    assert first == second
    with pytest.raises(api.InputError, match="lack the order"):
        api.audit(LINKS, verdicts=sheet, max_error=0.05, against=OTHER)
    assert api.audit(LINKS, verdicts=[sheet, sample], max_error=0.05, against=OTHER)[-1].checked


def test_apply_changes_only_what_the_reviewers_agree_on(caplog):
    own = [mention["entity"] for mention in LINKS[0]["mentions"]]
    first = say(
        *({"gold": gold} for gold in (own[0].lower(), "B", "NIL", "D", own[4], "F")),
        {"verdict": "not_a_mention"},
        {"verdict": "unsure"},
    )
    second = say({"verdict": "yes"}, {"verdict": "no"}, {}, {"gold": "D2"}, {"gold": "E"})
    expected = deepcopy(LINKS)
    for n, entity, kind in (
        (1, "B", "wrong_entity"),
        (2, None, "no_entity"),
        (5, "F", "wrong_entity"),
        (6, None, "not_a_mention"),
    ):
        marks = {"original_entity": own[n], "corrected_by": "reviewer", "correction": kind}
        marks |= {"score": None, "original_score": LINKS[0]["mentions"][n]["score"]}
        expected[0]["mentions"][n] |= {"entity": entity} | marks
    assert api.apply(LINKS, [first, second]) == expected == api.apply(LINKS, [second, first])
    assert "conflict on 2 links" in caplog.text
    assert re.search(r"'Oslo' at \d+: .* says 'D', .* says 'D2'", caplog.text)
    assert re.search(r"'Cairo' at \d+: .* says right, .* says 'E'", caplog.text)


def test_auto_takes_a_good_linkers_alternatives_and_not_a_bad_ones(caplog):
    verdicts = checked(api.sample(LINKS, 300, against=OTHER))
    corrected = mentions(api.apply(LINKS, verdicts, against=OTHER, auto=True))
    changed = [(id, m) for id, m in corrected if m.get("corrected_by") == "auto"]
    assert len(changed) > 50 and not any(is_wrong(*mention) for mention in changed)
    assert not {(id, m["start"]) for id, m in changed} & places(verdicts)
    poor = deepcopy(LINKS)
    for _, mention in mentions(poor)[::3]:
        mention["entity"] += " 2"
    corrected = mentions(api.apply(LINKS, verdicts, against=poor, auto=True))
    assert all(mention.get("corrected_by") != "auto" for _, mention in corrected)
    assert "--auto changes nothing" in caplog.text and "given with --against" not in caplog.text
    api.apply(LINKS, verdicts, auto=True)
    assert "given with --against" in caplog.text


def test_a_model_that_was_fitted_on_the_sample_is_not_judged_by_it(sample, caplog):
    model = api.fit(checked(sample))
    judged = api.audit(LINKS, model, verdicts=checked(sample), max_error=0.05)
    assert all(link.error_probability is None for link in judged) and judged[1199].accept
    api.apply(LINKS, checked(sample), model=model, against=OTHER, auto=True)
    assert "--auto changes nothing: the sample was not drawn with this model" in caplog.text


def edited(documents, **keys):
    documents = deepcopy(documents)
    documents[0]["mentions"][0] |= keys
    return documents


def test_bad_input_gets_a_message_and_changes_no_output(sample, tmp_path, capsys):
    links, out, good = write(tmp_path / "links.jsonl", LINKS), tmp_path / "out", checked(sample)
    undrawn = next(d for d in checked(LINKS) if d["id"] not in {e["id"] for e in good})
    other_ids = [d | {"mentions": [m | {"gold": "Q1"} for m in d["mentions"]]} for d in good]
    out.write_text("precious")
    for number, (verdicts, message) in enumerate(
        (
            (checked(api.sample(OTHER, 50)), "was drawn from another file"),
            ([good[0] | {"text": good[0]["text"] + " More."}, *good[1:]], "has another text"),
            ([d | {"id": f"x{d['id']}"} for d in good], "is about other documents"),
            (edited(good, drawn="stratum 3"), "is not as kbrisk sample wrote it"),
            (good + edited([undrawn], drawn=good[0]["mentions"][0]["drawn"]), "did not draw"),
            (edited(good, verdict="maybe"), "the verdict 'maybe' is unknown"),
            (edited(good, verdict="right", gold="Else"), "contradicts the gold"),
            (other_ids, "another kind of id"),
        )
    ):
        command = (["estimate"], ["audit"], ["apply"], ["sample", "--size", "9"])[number % 4]
        file = write(tmp_path / "verdicts.jsonl", verdicts)
        assert main([*command, links, "--verdicts", file, "--out", str(out)]) == 1
        assert re.search(f"kbrisk: {file}.*{message}", capsys.readouterr().err)
    for size, message in (("1501", "has only 1,500 links"), ("0", "Give a number of links")):
        assert main(["sample", links, "--size", size, "--out", str(out)]) == 1
        assert message in capsys.readouterr().err
    assert out.read_text() == "precious"
