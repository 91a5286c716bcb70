"""What users stored with the first release opens, and gives the results that it gave then."""

import gzip
import json
from dataclasses import asdict
from operator import itemgetter

import pytest
from helpers import FORMAT1, assert_same_links

from kbrisk import api
from kbrisk.datasets.formats import read_input
from kbrisk.links.opinion_files import LLM, Author, DocumentOpinion, Finding, opinion_record

AUDITS = json.loads(gzip.decompress((FORMAT1 / "audits.json.gz").read_bytes()))


def write(documents, path):
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    return path


@pytest.mark.parametrize("model", ["fitted", "model"])
@pytest.mark.parametrize("given", AUDITS)
def test_a_stored_model_audits_as_it_did(tmp_path, given, model):
    predictions = write(AUDITS[given]["documents"], tmp_path / "links.jsonl")
    judged = api.audit(predictions, FORMAT1 / model)
    assert [j.risk for j in judged] == sorted((j.risk for j in judged), reverse=True)
    place = itemgetter("doc", "start", "end")
    # That release let a model alone promise an error rate, which only a sample of the file can.
    stored = [link | {"accept": None} for link in sorted(AUDITS[given][model], key=place)]
    if model == "model" and given != "scores":  # its own linker gives scores, so this is another
        stored = [link | {"error_probability": None} for link in stored]
    assert_same_links(sorted(map(asdict, judged), key=place), stored, 1e-6)


def test_a_stored_model_says_that_it_ranks_without_answers(caplog):
    documents = AUDITS["scores"]["documents"]
    first = read_input(documents).documents[0]
    link = next(mention for mention in first.mentions if mention.entity)
    disputed = DocumentOpinion(first, [Finding(link, "Zeus", {link.entity: {}})])
    against = [opinion_record(Author(LLM, {}), disputed)]
    before, after = (
        [(j.risk, j.alternative) for j in api.audit(documents, FORMAT1 / "fitted", against=own)]
        for own in (None, against)
    )
    assert after == before and "ranks without second opinions" in caplog.text


def test_a_stored_linker_links_as_it_did(tmp_path):
    lines = gzip.decompress((FORMAT1 / "linked.jsonl.gz").read_bytes()).splitlines()
    documents = [json.loads(line) for line in lines[:12]]
    linked = api.link(write(documents, tmp_path / "documents.jsonl"), FORMAT1 / "model")
    links, stored = ([m for d in both for m in d["mentions"]] for both in (linked, documents))
    assert_same_links(links, stored, 1e-4)
    for link, stored_link in zip(links, stored, strict=True):
        scores, stored_scores = (
            {candidate["entity"]: candidate["score"] for candidate in own["candidates"]}
            for own in (link, stored_link)
        )
        assert scores == pytest.approx(stored_scores, abs=1e-5)
