"""What users stored with the release of format 2 opens, and gives the results that it gave then."""

import gzip
import json
from dataclasses import asdict
from operator import itemgetter

import pytest
from helpers import FORMAT2, assert_same_links

from kbrisk import api
from kbrisk.audit.review import sampling
from kbrisk.datasets.formats import read_input
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.opinion_files import LLM, Author, DocumentOpinion, Finding, opinion_record


def stored(name):
    return json.loads(gzip.decompress((FORMAT2 / f"{name}.json.gz").read_bytes()))


AUDITS, REVIEWS = stored("audits"), stored("reviews")
LINKS = FORMAT2 / "links.jsonl.gz"


@pytest.mark.parametrize("name", ["kb", "dump-kb", "catalogue-kb"])
def test_a_stored_knowledge_base_is_whole(name):
    kb = KnowledgeBase.open(FORMAT2 / name)
    assert kb.verify() > 0
    linked = AUDITS["outputs"]["entity"]["on-catalogue" if name == "catalogue-kb" else "on-dump"]
    keys = kb.resolve([link["entity"] for link in linked])
    assert kb.knows(keys).any() and kb.names(keys) == [link["name"] for link in linked]


@pytest.mark.parametrize("model", ["plain", "on-catalogue", "on-dump", "model"])
@pytest.mark.parametrize("given", AUDITS["outputs"])
def test_a_stored_model_audits_as_it_did(given, model):
    results, place = AUDITS["outputs"][given], itemgetter("doc", "start", "end")
    against = AUDITS["other"] if model == "on-dump" else None
    judged = api.audit(results["documents"], FORMAT2 / model, against=against)
    links = sorted(map(asdict, judged), key=place)
    assert_same_links(links, sorted(results[model], key=place), 1e-5)


@pytest.mark.parametrize("rerank", [False, True])
def test_a_stored_linker_links_as_it_did(rerank):
    documents = stored("linked")[str(rerank)]
    linked = api.link(documents, FORMAT2 / "model", rerank=rerank)
    links, before = ([m for d in both for m in d["mentions"]] for both in (linked, documents))
    assert_same_links(links, before, 1e-4)


@pytest.mark.parametrize("name", REVIEWS)
def test_stored_verdicts_estimate_accept_and_correct_as_they_did(name, monkeypatch):
    review = REVIEWS[name]
    verdicts = [FORMAT2 / file for file in review["files"]]
    estimate = asdict(api.estimate(LINKS, verdicts))
    for key in ("links", "checked", "unsettled", "error_rate"):
        assert estimate[key] == pytest.approx(review["estimate"][key])
    for kind, rates in review["estimate"]["kinds"].items():
        assert estimate["kinds"][kind]["error_rate"] == pytest.approx(rates["error_rate"])

    # Format 2 also accepted doubted links, and removed the entity of a wrong span.
    monkeypatch.setattr(sampling, "doubted", lambda *_: False)
    judged = api.audit(LINKS, verdicts=verdicts, max_error=0.8)
    # How far the promise reaches has changed since, but not the order, nor the checked links.
    now, then = {(j.doc, j.start) for j in judged if j.accept}, set(map(tuple, review["accepted"]))
    assert (now <= then or then <= now) and len(now) > 0.9 * len(then)
    assert all(j.accept == ((j.doc, j.start) in then) for j in judged if j.checked)
    assert any(j.accept and not j.checked for j in judged)

    def entity(mention):
        return None if mention["correction"] == "wrong_span" else mention["entity"]

    assert review["corrected"] == [
        [document["id"], mention["start"], entity(mention), mention["correction"]]
        for document in api.apply(LINKS, verdicts)
        for mention in document["mentions"]
        if "correction" in mention
    ]


def test_a_stored_model_takes_an_llms_answers_which_its_release_did_not_know():
    documents = AUDITS["outputs"]["entity"]["documents"]
    first = next(iter(read_input(documents).documents))
    link = next(mention for mention in first.mentions if mention.entity)
    disputed = DocumentOpinion(first, [Finding(link, None, {link.entity: {}})])
    before, after = (
        {(j.doc, j.start): j.risk for j in api.audit(documents, FORMAT2 / "plain", against=against)}
        for against in (None, [opinion_record(Author(LLM, {}), disputed)])
    )
    assert after.pop((first.id, link.start)) > before.pop((first.id, link.start))
    assert after == before
