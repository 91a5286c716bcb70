"""Scores of which the low ones are good are read as well as those of which the high ones are."""

import math

import numpy as np
import pytest
from small_inputs import ROW, only, ours

from kbrisk import api
from kbrisk.cli.arguments import parser
from kbrisk.cli.next_step import next_step
from kbrisk.datasets import jsonl
from kbrisk.datasets.formats import read_input
from kbrisk.errors import InputError


def repeated(mention, times=3):
    return [ours(mention, id=n) for n in range(times)]


def first(source, **options):
    return read_input(source, **options).documents[0].mentions[0]


def monotone(seed, sign=1):
    """A random function of sixty-fourths, whose steps differ by several orders of magnitude."""
    values = sign * np.cumsum(np.random.default_rng(seed).lognormal(0, 3, 65))
    return lambda score: float(values[round(64 * score)])


def random_links(seed, turn, sign, count=60):
    """Links whose scores went through `turn`, and whose direction only `sign` shows."""
    random, documents = np.random.default_rng(seed), []
    key = "distance" if sign == "name" and turn(1) < turn(0) else "score"
    for number in range(count):
        # Sixty-fourths are exact in binary, so no tie is made or broken.
        scores = np.sort(random.choice(64, 3, replace=False))[::-1] / 64
        listed = [[f"Q{random.integers(1, 10**6)}", turn(score)] for score in scores]
        mention = {"entity": listed[0][0], key: listed[0][1]}
        if sign == "choice":
            mention = {"entity": listed[0][0], "candidates": sorted(listed)}
        elif sign == "order":
            mention = {"candidates": listed}
        documents.append(ours(mention, id=number))
    return documents


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("sign", ["choice", "order", "name", "flag"])
def test_a_ranking_is_the_same_for_decreasing_functions_of_the_scores(seed, sign):
    def ranking(turn, **options):
        judged = api.audit(random_links(seed, turn, sign), **options)
        return [(j.doc, j.entity, j.alternative, j.risk) for j in judged]

    expected, options = ranking(lambda score: score), {"scores": "lower"} if sign == "flag" else {}
    assert len({risk for *_, risk in expected}) > 10
    for turn in (lambda score: 1 - score, monotone(seed, -1)):
        assert ranking(turn, **options) == expected


@pytest.mark.parametrize("sign", ["choice", "name"], ids=["candidates' scores", "lone scores"])
def test_a_ranking_is_the_same_for_increasing_functions_of_any_linkers_scores(sign):
    def ranking(ours, theirs):
        other = random_links(0, theirs, sign)
        for document in other[::3]:
            document["mentions"][0] |= {"entity": "Q5", "score": theirs(0.5), "candidates": []}
        judged = api.audit(random_links(0, ours, sign), against=[other])
        return [(j.doc, j.alternative, j.risk) for j in judged]

    expected = ranking(float, float)
    assert len({risk for *_, risk in expected}) > 10
    turns = [math.exp, lambda s: math.log(s + 1e-3), lambda s: (s - 0.3) ** 3, monotone(1)]
    for ours_, theirs in zip(turns, turns[::-1], strict=True):
        assert ranking(ours_, theirs) == expected


@pytest.mark.parametrize("sign", ["choice", "flag"], ids=["candidates' scores", "lone scores"])
def test_what_labels_teach_is_the_same_for_monotone_functions_of_the_scores(sign):
    plain = random_links(2, float, sign, count=150)
    random = np.random.default_rng(2)
    is_wrong = [random.random() < 0.8 * (1 - first(d).candidates[first(d).entity]) for d in plain]

    def findings(turn, scores):
        links = random_links(2, turn, sign, count=150)
        sample = api.sample(links, 100, scores=scores)
        for document in sample:
            document["mentions"][0]["verdict"] = "wrong" if is_wrong[document["id"]] else "right"
        model = api.fit(links, verdicts=sample, scores=scores)
        judged = api.audit(links, model, scores=scores)
        judged += api.audit(links, verdicts=sample, scores=scores)
        return [(j.doc, j.risk, j.error_probability) for j in judged]

    expected = findings(float, "higher")
    assert all(probability is not None for *_, probability in expected)
    assert findings(monotone(3), "higher") == expected
    assert findings(monotone(4, -1), "lower") == expected


@pytest.mark.parametrize(
    "mention",
    [
        {"entity": "A", "candidates": [["B", 2.0], ["A", 1.0]]},
        {"candidates": [["A", 1.0], ["B", 2.0]]},
        {"candidates": [{"id": "A", "l2_distance": 1}, {"id": "B", "l2_distance": 2}]},
        {"candidates": ["A", "B"], "distances": [1, 2]},
        {"candidates": [["A", 1.0], ["A", 1.5], ["B", 2.0], ["B", 3.0]]},
        {"entity": "A", "candidates": [["A", 1.0], ["A", 1.5], ["B", 2.0], ["B", 3.0]]},
        {"entity": ["A", "B"], "score": [1, 2]},
    ],
)
def test_distances_are_negated_and_written_back_as_they_were(mention):
    (document, *_) = read_input(repeated(mention)).documents
    (link,) = document.mentions
    assert (link.entity, link.candidates) == ("A", {"A": -1, "B": -2})
    record = jsonl.as_record(document)
    assert sorted(c["score"] for c in record["mentions"][0]["candidates"]) == [1, 2]
    assert only(record).candidates == link.candidates


def test_the_nearest_candidate_may_be_no_entity():
    assert first(repeated({"candidates": [["NIL", 1], ["A", 2], ["B", 3]]})).entity is None
    assert first(repeated({"candidates": [["A", 1], ["B", 2], ["NIL", 3]]})).entity == "A"


def test_what_is_stated_overrules_what_is_shown():
    rising = repeated({"candidates": [["A", 1], ["B", 2]]})
    assert "--scores higher" in read_input(rising).warnings[0]
    assert first(rising, scores="higher").entity == "B"
    assert first([document | {"better_scores": "higher"} for document in rising]).entity == "B"
    assert only(ROW | {"better_scores": "Lower"}).candidates == {"Q585": -0.5}
    assert only(ROW | {"better_scores": "lower"}, scores="higher").candidates == {"Q585": 0.5}
    with pytest.raises(InputError, match="better_scores is 'higher' and 'lower'"):
        read_input([ROW | {"better_scores": side} for side in ("lower", "higher")])
    with pytest.raises(InputError, match="--scores is 'low'"):
        read_input(ROW, scores="low")


def test_a_file_that_shows_no_direction_or_both_names_the_flag():
    unordered = read_input(repeated({"candidates": [["A", 2], ["B", 3], ["C", 1]]}))
    assert unordered.documents[0].mentions[0].entity == "B"
    assert "--scores lower" in unordered.warnings[0]
    assert "--scores lower" in read_input([ROW, ROW | {"doc": "e", "score": 1}]).notes[0]
    falling = {"candidates": ["A", "B"], "distances": [2, 1]}
    with pytest.raises(InputError, match="by the name 'distances', but not by.*--scores lower"):
        read_input(repeated(falling))
    chosen = read_input(repeated(falling | {"entity": "A"}))
    assert chosen.better_scores is None and "--scores lower" in chosen.warnings[0]


def test_similarities_stay_as_they_are():
    sorted_upwards = read_input(repeated({"entity": "B", "candidates": [["A", 1], ["B", 2]]}))
    assert (sorted_upwards.better_scores, sorted_upwards.warnings) == (None, [])
    both = ours({"entity": "A", "confidence": 0.9, "distance": 120})
    assert only(both).candidates == {"A": 0.9}


def test_scores_that_are_all_zero_are_none():
    response = [[5, 4, "Oslo", "Oslo", 0.0, 0.9, "LOC"], [13, 6, "Bergen", "Bergen", 0, 0.8, "LOC"]]
    read = read_input({"text": ours()["text"], "response": response})
    assert [(m.entity, m.candidates) for m in read.documents[0].mentions] == [
        ("Oslo", {}),
        ("Bergen", {}),
    ]
    assert "Every score is 0, so none is used." in read.notes


def test_the_next_command_keeps_the_flag():
    options = vars(parser().parse_args(["audit", "a.csv", "--out", "b.csv", "--scores", "lower"]))
    assert "kbrisk sample a.csv --scores lower" in next_step("audit", options)
