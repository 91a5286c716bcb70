"""Opinion files beside `--against`: where they apply, and what they may and may not change."""

import csv
import logging
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from kbrisk import api
from kbrisk.audit.examples import located
from kbrisk.datasets import jsonl
from kbrisk.datasets.formats import read_documents, read_input
from kbrisk.documents import Document, Mention
from kbrisk.features.answers import BOUNDARY, TO_LEARN_FROM, answer_metrics
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.opinion_files import (
    LLM,
    NO_MENTION,
    READERS,
    Author,
    DocumentOpinion,
    Finding,
    Tag,
    opinion_record,
    read_opinion,
    write_opinion,
)
from kbrisk.links.stances import Stance
from kbrisk.links.table import links_of
from kbrisk.risk.audit.answers import llm_slope

ORACLE = Author(LLM, {"llm": "oracle"})
SMALL = Author(READERS, {"encoder": "small", "tagger": "news"})

# The example's checked links, as a file of their own.
CHECKED = [
    replace(d, extra={}, mentions=[replace(m, extra={}) for m in d.mentions])
    for d in read_documents(located("example:verdicts"))
]
LINKS = [jsonl.as_record(document) for document in CHECKED]
WRONG = np.array([m.entity != m.gold for d in CHECKED for m in d.mentions])
PLACES = [(d.id, m.start) for d in CHECKED for m in d.mentions]


def opinion(author, find, tag=lambda document: None):
    """The records of a file. `find` takes a link's number and its mention, and may give None."""
    rows = iter(range(len(PLACES)))
    found = ([find(next(rows), m) for m in d.mentions] for d in CHECKED)
    return [
        opinion_record(author, DocumentOpinion(d, list(filter(None, own)), tag(d)))
        for d, own in zip(CHECKED, found, strict=True)
    ]


def llm(asked, disputes):
    """An LLM that names the gold of a wrong link that it disputes, and none of a right one."""

    def find(row, m):
        entity = m.entity if not disputes[row] else m.gold if WRONG[row] else None
        return Finding(m, entity, {m.entity: {}, m.gold: {}}) if asked[row] else None

    return opinion(ORACLE, find)


def reading(row, m):
    """An encoder to which right entities are nearer."""
    cosine = np.random.default_rng(row).normal(0.3 if WRONG[row] else 0.8, 0.1)
    numbers = {m.gold: 0.9, m.entity: cosine}
    names = ("name_cosine", "context_cosine")
    return Finding(m, m.gold, {id: dict.fromkeys(names, numbers[id]) for id in (m.entity, m.gold)})


def tagger(marked):
    """A tagger that marks the spans of a mask of links."""
    rows = {place: row for row, place in enumerate(PLACES)}

    def tag(d):
        return [Tag(m.start, m.end, "ORG", 0.9) for m in d.mentions if marked[rows[d.id, m.start]]]

    return opinion(SMALL, lambda _, m: Finding(m, m.entity, {m.entity: {}}), tag)


def audited(*model, **options):
    by_place = {(j.doc, j.start): j for j in api.audit(LINKS, *model, **options)}
    return [by_place[place] for place in PLACES]


def risks(*model, **options):
    return np.array([link.risk for link in audited(*model, **options)])


@pytest.fixture(scope="module")
def before():
    return risks()


@pytest.fixture(scope="module")
def riskiest(before):
    return before > np.quantile(before, 0.7)


def test_a_file_is_read_as_it_was_written(tmp_path):
    document = Document("d", "Paris, Texas", [Mention(0, 5)])
    entities = {"Q90": {"name_cosine": 0.5}, "Q830149": {"name_cosine": 0.75}}
    finding = Finding(Mention(0, 5), "Q830149", entities, {"name_probability": 1}, {"Q90": "Paris"})
    tags = [Tag(7, 12, "LOC", 0.5)]
    write_opinion(SMALL, [DocumentOpinion(document, [finding], tags)], tmp_path / "o.jsonl")
    (read,) = read_opinion(read_input(tmp_path / "o.jsonl"))
    assert read.tags == tags and replace(read.findings[0], mention=Mention(0, 5)) == finding


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda records: records[0]["opinion"].update(format=2), "Upgrade kbrisk"),
        (lambda records: records[1]["opinion"].update(by=READERS), "its own --against"),
        (lambda records: records[1]["opinion"].update(tags=[[5, 2, "", 1]]), "is not as kbrisk"),
        (lambda records: records[1]["mentions"][0].update(opinion=[]), "is not as kbrisk"),
        (
            lambda records: [r.update(id=r["id"] + "!", text=r["text"] + "!") for r in records],
            "same",
        ),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(change, message):
    records = llm(np.ones(len(WRONG)), WRONG)
    change(records)
    with pytest.raises(api.InputError, match=message):
        api.audit(LINKS, against=records)


@pytest.mark.parametrize("role", ["gold", "verdicts"])
def test_an_opinion_is_no_verdict(role):
    with pytest.raises(api.InputError, match="Give it with --against"):
        api.fit(LINKS, **{role: llm(np.ones(len(WRONG)), WRONG)})


def test_a_finding_counts_only_for_an_entity_that_was_weighed_at_that_span():
    text, spans = "Paris and Rome and Bern and Oslo and Riga", [0, 10, 19, 28, 37]
    asked = [Mention(start, start + 4) for start in spans]
    findings = [
        Finding(m, "B", {"A": {"name_cosine": 0.1}, "B": {"name_cosine": 0.9}}) for m in asked
    ]
    findings[4] = Finding(asked[4], None, {"A": {}}, {NO_MENTION: 1})
    other = read_input([opinion_record(ORACLE, DocumentOpinion(Document("d", text, []), findings))])
    version = [replace(m, entity=entity) for m, entity in zip(asked, "ABCAA", strict=True)]
    version[3].end -= 1
    links = links_of(KnowledgeBase.empty(), [Document("d", text, version)], 4, 3, [other])
    (answers,) = links.answers
    unknown = Stance.UNKNOWN
    assert list(answers.stance) == [Stance.OTHER, Stance.SAME, unknown, unknown, Stance.NO_SPAN]
    assert answers.numbers["name_cosine"] == pytest.approx([0.1, 0.9, *[np.nan] * 3], nan_ok=True)
    assert not links.opinions and [links.candidate_keys(row) for row in (0, 2)] == [
        ["A", "B"],
        ["C"],
    ]


def test_the_readers_numbers_become_ranks_in_their_file():
    document = Document("d", "Paris and Rome and Bern", [Mention(n, n + 4) for n in (0, 10, 19)])
    own, rival, context, boundary = [0.2, 0.9, 0.5], [0.1, 1.0, 0.2], [0.7, 0.1, 0.3], [0, 1, 0.25]
    findings = []
    for n, mention in enumerate(document.mentions):
        mention.entity = "A"
        entities = {
            "A": {"name_cosine": own[n], "context_cosine": context[n]},
            "B": {"name_cosine": rival[n]},
        }
        findings.append(Finding(mention, "A", entities, {BOUNDARY: boundary[n]}))
    other = read_input([opinion_record(SMALL, DocumentOpinion(document, findings, []))])
    links = links_of(KnowledgeBase.empty(), [document], 4, 3, [other])
    found = {name: values[links.offsets[:-1]] for name, values in answer_metrics(links).items()}
    low, middle, high = (np.arange(3) + 4.5) / 11  # four more values count on each side
    expected = {
        "name_cosine_rank": [low, high, middle],
        "context_cosine_rank": [high, low, middle],
        "name_cosine_lead_rank": [middle, low, high],
        BOUNDARY: boundary,
    }
    assert expected.keys() == set(TO_LEARN_FROM)
    for name, values in expected.items():
        assert found[name] == pytest.approx(values), name


def test_an_llm_moves_only_the_links_that_it_was_asked_about(before, riskiest):
    judged = audited(against=llm(riskiest, WRONG))
    after = np.array([link.risk for link in judged])
    shift = logit(after) - logit(before)
    assert (shift[~riskiest] == 0).all()
    assert shift[riskiest & ~WRONG].max() < 0 < shift[riskiest & WRONG].min()
    assert roc_auc_score(WRONG, after) > roc_auc_score(WRONG, before) + 0.02
    golds = [m.gold for d in CHECKED for m in d.mentions]
    disputed = np.flatnonzero(riskiest & WRONG)
    assert np.mean([judged[row].alternative == golds[row] for row in disputed]) > 0.9
    assert all(judged[row].reasons[0].startswith("oracle links it to") for row in disputed)


@pytest.mark.parametrize("answer", [False, True])
def test_an_llm_that_always_says_the_same_changes_next_to_nothing(before, riskiest, answer):
    after = risks(against=llm(riskiest, np.full(len(WRONG), answer)))
    assert logit(after) == pytest.approx(logit(before), abs=0.05)


def test_the_slope_tells_an_llm_that_knows_from_one_that_guesses():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 0.7, 5000)
    disputes = rng.random(5000) < expit(0.6 * log_odds)
    peer = LogisticRegression(C=1e6).fit(log_odds[:, None], disputes).coef_[0, 0]
    assert llm_slope(disputes, log_odds) == pytest.approx(peer, abs=0.05)
    assert llm_slope(rng.permutation(disputes), log_odds) < 0.1
    assert llm_slope(disputes[:1], log_odds[:1]) == 0.5


def test_the_encoder_ranks_and_explains_and_is_no_linker_to_compare_with(before):
    against = opinion(SMALL, reading)
    judged = audited(against=against)
    assert roc_auc_score(WRONG, [j.risk for j in judged]) > roc_auc_score(WRONG, before) + 0.02
    assert any("the encoder finds the" in reason for j in judged for reason in j.reasons)
    assert {link.error_probability for link in judged} == {None}
    sample = "example:links", "example:verdicts"
    assert api.estimate(*sample, against=against) == api.estimate(*sample)


def test_a_tagger_counts_only_where_it_knows_the_kind_of_mention(before):
    lots = np.random.default_rng(0).random(len(WRONG))
    assert risks(against=tagger(lots < 0.15)) == pytest.approx(before)
    judged = audited(against=tagger(lots < 0.85))
    shift = logit([link.risk for link in judged]) - logit(before)
    assert roc_auc_score(lots >= 0.85, shift) > 0.8
    assert any("the tagger sees no name here" in link.reasons for link in judged)


def test_the_taggers_other_names_are_listed_as_missed(tmp_path):
    document = Document("d", "Ada met Byron in Kent.", [Mention(0, 3, entity="Ada Lovelace")])
    finding = Finding(document.mentions[0], "Ada Lovelace", {"Ada Lovelace": {}})
    names = [Tag(8, 13, "PER", 0.6), Tag(17, 21, "LOC", 0.9)]

    def missed(tags):
        against = [opinion_record(SMALL, DocumentOpinion(document, [finding], tags))]
        api.audit([jsonl.as_record(document)], against=against, missed=tmp_path / "missed.csv")
        rows = csv.DictReader((tmp_path / "missed.csv").read_text("utf-8-sig").splitlines())
        return [(row["mention"], row["entity"], row["reasons"][-5:]) for row in rows]

    assert missed([Tag(0, 3, "PER", 1), *names]) == [("Kent", "", "(LOC)"), ("Byron", "", "(PER)")]
    assert missed(names) == []  # it knows none of the linker's mentions


def test_a_fitted_model_gives_probabilities_only_with_the_same_models(tmp_path, riskiest, caplog):
    caplog.set_level(logging.INFO, "kbrisk")
    answers = [opinion(SMALL, reading), llm(riskiest, WRONG)]
    model = tmp_path / "model"
    api.fit(LINKS, against=answers, out=model)
    judged = audited(model, against=answers)
    assert np.mean([link.error_probability is not None for link in judged]) > 0.95
    fewer = audited(model, against=answers[0])
    assert {link.error_probability for link in fewer} == {None}
    assert "fitted with the opinion of news and oracle and small" in caplog.text
    assert [j.risk for j in judged if not riskiest[PLACES.index((j.doc, j.start))]] == [
        j.risk for j, is_asked in zip(fewer, riskiest, strict=True) if not is_asked
    ]
