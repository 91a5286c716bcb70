"""What a linker missed: the list of likely mentions, a recall, and writing found mentions back."""

import csv
import json

import numpy as np
import pytest
from helpers import table
from reviewed import write
from scipy.stats import hypergeom

from kbrisk import api
from kbrisk.audit.review.recall import Checked, estimate_recall
from kbrisk.audit.review.sampling import first_round
from kbrisk.datasets.formats import read_input
from kbrisk.io import parquet
from kbrisk.links.outcomes import Outcome

TEXT = "New York is far from Oslo, and =Bergen is near Oslo."


def at(words, text=TEXT, after=0, **fields):
    start = text.index(words, after)
    return {"start": start, "end": start + len(words), **fields}


def document(*mentions, id="d", text=TEXT):
    return {"id": id, "text": text, "mentions": list(mentions)}


LINKS = document(at("York", entity="Q1"), at("Oslo", entity="Q2"))
FOUND = document(
    at("York", entity="Q1", gold="NIL", verdict="wrong_span"),
    at("New York", entity=None, gold="Q1"),
    at("=Bergen", entity=None, gold="Q3"),
)
CORRECTED = [("New York", "Q1"), ("Oslo", "Q2"), ("=Bergen", "Q3")]


def links_in(source):
    documents = read_input(source).documents
    placed = [(d, m) for d in documents for m in sorted(d.mentions, key=lambda m: m.start)]
    return [(d.string(m), m.entity) for d, m in placed]


def test_missed_lists_repeats_and_other_linkers_spans_the_best_supported_first(tmp_path):
    text = "Yorkshire, York, Oslo, 東京大学と東京"
    links = [LINKS, document(at("東京", text, 28, entity="Q4"), id="e", text=text)]
    other = [
        document(
            at("New York", entity="Q9"),
            at("Bergen", entity="Q3"),
            at("Oslo", after=30, entity="Q2"),
        )
    ]
    api.audit(links, missed=tmp_path / "missed.csv", against=other)
    rows = list(csv.DictReader((tmp_path / "missed.csv").open(encoding="utf-8-sig")))
    assert list(rows[0]) == ["doc", "start", "end", "mention", "entity", "reasons"]
    assert [(r["doc"], r["mention"], r["entity"], int(r["start"])) for r in rows] == [
        ("d", "Oslo", "Q2", 47),
        ("e", "東京", "Q4", 23),
        ("d", "Bergen", "Q3", 32),
        ("e", "York", "Q1", 11),
        ("e", "Oslo", "Q2", 17),
    ]
    assert "links it" in rows[0]["reasons"] and "1 of their 3 places" in rows[0]["reasons"]

    # Checked rows are added, and are not listed again. Nor are the repeats of a rejected link.
    with (tmp_path / "checked.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*rows[0], "verdict"])
        writer.writeheader()
        writer.writerows(
            r | {"verdict": v} for r, v in zip(rows, ["", "", "yes", "", ""], strict=True)
        )
    corrected = api.apply(links, tmp_path / "checked.csv")
    assert links_in(corrected[:1]) == [("York", "Q1"), ("Oslo", "Q2"), ("Bergen", "Q3")]
    verdicts = [
        tmp_path / "checked.csv",
        write(tmp_path / "v.jsonl", [document(at("Oslo", gold="NIL"))]),
    ]
    api.audit(links, missed=tmp_path / "left.csv", verdicts=verdicts)
    assert [row["mention"] for row in table(tmp_path / "left.csv")] == ["東京", "York"]


def test_a_common_word_that_was_linked_once_elsewhere_is_not_listed(tmp_path):
    links = [document(at("is", entity="Q5")), document(id="e", text="It is. " * 30)]
    api.audit(links, missed=tmp_path / "missed.csv")
    assert [row["doc"] for row in table(tmp_path / "missed.csv")] == ["d"]


def test_a_term_is_missed_only_as_a_whole(tmp_path):
    terms = [("Oslo", "Q2"), ("Oslo", None), ("Oslo Airport", None)]
    api.audit([{"mention": m, "entity": e} for m, e in terms], missed=tmp_path / "missed.csv")
    assert [(r["mention"], r["end"]) for r in table(tmp_path / "missed.csv")] == [("Oslo", "4")]


def rows(*columns):
    for m in LINKS["mentions"]:
        sides = {"left": TEXT[: m["start"]], "right": TEXT[m["end"] :]}
        cells = m | sides | {"doc": "d", "text": TEXT, "mention": TEXT[m["start"] : m["end"]]}
        yield {column: cells.get(column, "mine") for column in (*columns, "entity", "note")}


def save(path, content):
    if isinstance(content, str):
        path.write_text(content, newline="")
    elif path.suffix == ".parquet":
        parquet.write_rows(list(content[0]), (row.values() for row in content), path)
    elif path.suffix == ".csv":
        lines = [content[0], *(map('"{}"'.format, row.values()) for row in content)]
        path.write_text("\r\n".join(map(",".join, lines)), newline="")
    else:
        write(path, content)
    return path


WHOLE, SNIPPETS = ("doc", "text", "start", "end", "mention"), ("doc", "left", "mention", "right")
OWN_KEYS = [
    {
        "begin": m["start"],
        "end": m["end"],
        "kb_id": m["entity"],
        "surface": TEXT[m["start"] : m["end"]],
    }
    for m in LINKS["mentions"]
]
ELEVANT = [{"span": [m["start"], m["end"]], "id": m["entity"]} for m in LINKS["mentions"]]
FORMATS = {
    "ours.jsonl": [document(*OWN_KEYS)],
    "elevant.jsonl": [{"id": "d", "text": TEXT, "entity_mentions": ELEVANT}],
    "tagme.jsonl": [
        {
            "id": "d",
            "text": TEXT,
            "annotations": [
                at("York", title="Q1", spot="York", rho=0.5),
                at("Oslo", title="Q2", spot="Oslo", rho=0.5),
            ],
        }
    ],
    "pubtator.txt": f"d|t|{TEXT}\r\nd\t4\t8\tYork\tPlace\tQ1\r\nd\t21\t25\tOslo\tPlace\tQ2",
    "whole.csv": list(rows(*WHOLE)),
    "whole.parquet": list(rows(*WHOLE)),
    "rows.jsonl": list(rows(*WHOLE)),
    "snippets.csv": list(rows(*SNIPPETS, "start", "end")),
}


@pytest.mark.parametrize("name", FORMATS)
def test_spans_and_added_mentions_are_written_back(tmp_path, name):
    given, out = save(tmp_path / name, FORMATS[name]), tmp_path / f"new-{name}"
    api.apply(given, [FOUND], out)
    assert links_in(out) == CORRECTED
    assert (read_input(out).format == read_input(given).format) == (name != "tagme.jsonl")
    if name == "pubtator.txt":
        assert out.read_bytes().endswith(b"Q2\r\nd\t31\t38\t=Bergen\tPlace\tQ3\r\n")
        return
    moved, _, added = read_input(out).documents[0].mentions
    assert int(moved.extra["original_start"]) == 4 and moved.extra["correction"] == "wrong_span"
    assert added.extra["correction"] == "missed" and "note" not in added.extra
    assert name != "whole.csv" or ",'=Bergen," in out.read_text()
    assert name != "ours.jsonl" or '"surface": "=Bergen", "kb_id": "Q3"' in out.read_text()


def test_a_table_of_terms_says_that_it_cannot_hold_a_span(tmp_path, caplog):
    terms = save(tmp_path / "terms.csv", "doc,mention,entity\na,Oslo or Rome,Q2\nb,Bergen,\n")
    text = "Oslo or Rome"
    found = [
        document(
            at(text, text, verdict="wrong_span"), at("Oslo", text, gold="Q2"), id="a", text=text
        ),
        document(at("Bergen", "Bergen", gold="Q3"), id="b", text="Bergen"),
    ]
    api.apply(terms, found, tmp_path / "new.csv")
    assert links_in(tmp_path / "new.csv") == [(text, "Q2"), ("Bergen", "Q3")]
    assert "spans are not corrected or added, since a table of terms has no" in caplog.text
    api.apply(terms, found, tmp_path / "new.jsonl")
    assert links_in(tmp_path / "new.jsonl") == [("Oslo", "Q2"), ("Bergen", "Q3")]


@pytest.mark.parametrize(
    ("second", "warning"),
    [
        (at("Bergen", gold="Q4"), "conflict"),
        (at("=Bergen", gold="Q3"), "overlap another added one"),
    ],
)
def test_reviewers_who_disagree_add_nothing(second, warning, caplog, tmp_path):
    files = [
        write(tmp_path / f"{n}.jsonl", [document(m)])
        for n, m in enumerate([at("Bergen", gold="Q3"), second])
    ]
    assert api.apply([LINKS], files) == [LINKS] and warning in caplog.text


def test_no_mention_is_added_over_a_link_that_stays_or_with_a_remark_for_its_entity(caplog):
    found = document(at("New York", gold="Q7"), at("Bergen", gold="no idea really"))
    assert api.apply([LINKS], [found]) == [LINKS]
    assert "'New York' at 0" in caplog.text and "no idea really" in caplog.text


def terms():
    """120 right links, 30 with another entity, 10 with none; 30 of 90 abstentions have one."""
    kinds = [("Q1", "Q1")] * 120 + [("Q1", "Q2")] * 30 + [("Q1", "NIL")] * 10
    kinds += [(None, "Q3")] * 30 + [(None, "NIL")] * 60
    return {f"term {n}": kind for n, kind in enumerate(kinds)}


def fill_in(path, truth):
    sheet = list(csv.DictReader(path.open(encoding="utf-8-sig")))
    return save(path, [row | {"gold": truth[row["mention"]][1]} for row in sheet]), sheet


def test_rounds_of_sampled_abstentions_give_a_recall(tmp_path, caplog):
    caplog.set_level("INFO")
    truth = terms()
    links = [{"mention": term, "entity": entity} for term, (entity, _) in truth.items()]
    api.sample(links, 40, tmp_path / "none.csv")
    assert api.estimate(links, fill_in(tmp_path / "none.csv", truth)[0]).recall is None
    assert "--abstentions 90" in caplog.text

    api.sample(links, 80, tmp_path / "a.csv", abstentions=40)
    first, sheet = fill_in(tmp_path / "a.csv", truth)
    found = api.estimate(links, first).recall
    assert found["sampled"] == 40 and found["low"] < 120 / 180 < found["high"]
    skipped = next(row for row in sheet if not row["entity"])
    filled = [row | {"gold": truth[row["mention"]][1]} for row in sheet if row is not skipped]
    assert api.estimate(links, filled).recall["unsettled"] == 1

    with pytest.raises(api.InputError, match="50 mentions without an entity that are not sampled"):
        api.sample(links, 80, abstentions=51, verdicts=first)
    api.sample(links, 80, tmp_path / "b.csv", abstentions=50, verdicts=first, seed=3)
    found = api.estimate(links, [first, fill_in(tmp_path / "b.csv", truth)[0]]).recall
    assert [found[key] for key in ("low", "recall", "high")] == pytest.approx([120 / 180] * 3)
    assert json.dumps(found) and (found["missed"], found["sampled"]) == (30, 90)


@pytest.mark.parametrize(
    ("none", "missed", "skipped"), [(0, 0.97, 0), (0.3, 0.1, 0), (0.1, 0.5, 0.1)]
)
def test_the_recalls_interval_covers_the_truth(none, missed, skipped):
    random, links, abstentions, size = np.random.default_rng(0), 1000, 2000, 40
    risk = random.random(links)
    wrong = np.where(random.random(links) < none, Outcome.NO_ENTITY, Outcome.WRONG_ENTITY)
    truth = np.where(random.random(links) < risk**2, wrong, Outcome.RIGHT)
    having = (truth != Outcome.NO_ENTITY).sum() + missed * abstentions
    recall, limits = (truth == Outcome.RIGHT).sum() / having, []
    for seed in range(150):
        sample = first_round("file", risk, np.arange(links), 100, seed, None)
        is_seen = sample.sampled & ((truth == Outcome.RIGHT) | (random.random(links) >= skipped))
        found = hypergeom.rvs(abstentions, int(missed * abstentions), size, random_state=random)
        hidden = random.binomial(found, skipped)  # reviewers skip only the hard ones
        checked = Checked(abstentions, size, found - hidden, hidden)
        limits.append(estimate_recall(sample, np.where(is_seen, truth, 0), checked)[1:])
    low, high = np.transpose(limits)
    assert np.mean((low <= recall) & (recall <= high)) >= 0.93 and np.mean(high - low) < 0.3
