"""The audit without labels, second opinions, and what a fitted model may say of other links."""

import logging
import re
from copy import deepcopy

import numpy as np
import pytest
from helpers import FORMAT1, table
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from kbrisk import api
from kbrisk.audit.examples import located
from kbrisk.datasets import jsonl
from kbrisk.datasets.formats import read_documents


def records(example):
    return [jsonl.as_record(document) for document in read_documents(located(example))]


def mentions(documents):
    return [mention for document in documents for mention in document["mentions"]]


def changed(documents, change):
    documents = deepcopy(documents)
    for mention in mentions(documents):
        change(mention)
    return documents


def rescaled(documents, scale):
    def change(mention):
        for candidate in mention.get("candidates", ()):
            candidate["score"] = scale(candidate["score"])

    return changed(documents, change)


def one_score(documents, sign=1):
    def change(mention):
        if candidates := mention.pop("candidates", None):
            mention["score"] = sign * candidates[0]["score"]

    return changed(documents, change)


def risks(judged):
    return {(link.doc, link.start): link.risk for link in judged}


LINKS, OTHER, CHECKED = map(records, ("example:links", "example:other", "example:verdicts"))
WRONG = {(d["id"], m["start"]): m["gold"] != m["entity"] for d in CHECKED for m in d["mentions"]}
# As if a team had checked every link of a file of its own.
LABELLED = changed(CHECKED, lambda mention: mention.pop("drawn"))
LABELLED = [document | {"unsampled_mentions": []} for document in LABELLED]


def quality(judged, wrong=WRONG):
    found = risks(judged)
    return roc_auc_score(list(wrong.values()), [found[place] for place in wrong])


@pytest.fixture(autouse=True)
def summaries(caplog):
    caplog.set_level(logging.INFO, "kbrisk")


@pytest.fixture(scope="module")
def plain():
    return api.audit(LINKS, max_error=0.5)


@pytest.fixture(scope="module")
def fitted():
    return api.fit(LABELLED)


def no_scores(documents):
    return changed(documents, lambda mention: mention.pop("candidates", None))


# Each floor is about 0.02 below what the model that ships reaches.
@pytest.mark.parametrize(
    ("given", "against", "floor"),
    [(list, None, 0.83), (one_score, None, 0.81), (no_scores, None, 0.78), (list, OTHER, 0.8)],
    ids=["all scores", "one score", "no scores", "a second opinion"],
)
def test_the_model_that_ships_finds_the_examples_errors(given, against, floor):
    assert quality(api.audit(given(LINKS), against=against)) > floor


def test_the_model_that_ships_finds_another_linkers_errors_without_its_scores():
    documents = records(FORMAT1 / "linked.jsonl.gz")
    links = {(d["id"], m["start"]): m for d in documents for m in d["mentions"] if m.get("entity")}
    wrong = {place: link["gold"] != link["entity"] for place, link in links.items()}
    assert quality(api.audit(no_scores(documents)), wrong) > 0.76


def test_the_model_that_ships_beats_the_linkers_own_score(plain):
    score = {(link.doc, link.start): -link.score for link in plain}
    own = roc_auc_score(list(WRONG.values()), [score[place] for place in WRONG])
    assert quality(plain) > own + 0.01


def test_without_labels_there_is_no_claim(plain):
    assert {(j.error_probability, j.alternative_probability, j.accept) for j in plain} == {
        (None, None, False)
    }


def test_gold_in_the_file_is_counted_and_calibrates_nothing(caplog):
    caplog.set_level(logging.INFO)
    labelled = changed(LINKS, lambda mention: mention.update(gold=mention["entity"]))
    assert {judgement.error_probability for judgement in api.audit(labelled)} == {None}
    assert "1,705 checked" in caplog.text
    assert "no error probability: the model was not fitted on checked links" in caplog.text


def test_the_scale_and_the_sense_of_a_score_do_not_matter(plain, caplog):
    stretched = api.audit(rescaled(LINKS, lambda score: 1024 * score))
    assert risks(stretched) == pytest.approx(risks(plain))
    upright, distances = (api.audit(one_score(LINKS, sign)) for sign in (1, -1))
    assert risks(distances) == pytest.approx(risks(upright), abs=0.02)
    assert caplog.text.count("low scores look like its good ones") == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_a_catalogues_codes_are_ranked_by_their_score(sign, caplog):
    coded = changed(one_score(LINKS, sign), lambda m: m.get("entity") and m.update(entity="D01234"))
    judged = api.audit(coded)
    assert spearmanr([j.risk for j in judged], [sign * j.score for j in judged]).statistic < -0.75
    assert "These ids are codes" in caplog.text


def test_a_second_opinion_moves_the_risk_and_offers_its_entity(plain):
    theirs = {(d["id"], m["start"]): m.get("entity") for d in OTHER for m in d["mentions"]}
    judged, before = api.audit(LINKS, against=OTHER), risks(plain)
    backed = [j for j in judged if theirs[j.doc, j.start] == j.entity]
    disputed = [j for j in judged if theirs[j.doc, j.start] not in (j.entity, None)]
    change = [np.mean([j.risk - before[j.doc, j.start] for j in js]) for js in (backed, disputed)]
    assert change[0] < 0 < change[1]
    assert np.mean([j.alternative == theirs[j.doc, j.start] for j in disputed]) > 0.7
    as_urls = changed(
        OTHER,
        lambda m: m.get("entity") and m.update(entity="dbr:" + m["entity"].replace(" ", "_")),
    )
    assert risks(api.audit(LINKS, against=as_urls[::-1])) == pytest.approx(risks(judged), abs=0.05)


def test_a_linker_that_cannot_be_compared_is_refused_or_named(caplog):
    strangers = [d | {"id": d["id"] + "!", "text": d["text"] + "!"} for d in OTHER]
    with pytest.raises(api.InputError, match="not about the same documents"):
        api.audit(LINKS, against=strangers)
    with pytest.raises(api.InputError, match="ids seem to be of another kind"):
        api.audit(LINKS, against=changed(OTHER, lambda mention: mention.update(entity="Q5")))
    api.audit(LINKS, against=OTHER[10:])
    assert re.search(r"of the 96 documents, \d+ are not in it", caplog.text)


def test_a_fit_reports_its_quality_and_is_stored_whole(fitted, tmp_path, caplog):
    api.fit([LABELLED[::2], LABELLED[1::2]], out=tmp_path / "model")
    assert re.search(r"Cross-validated AUROC .* for the linker's top-two gap", caplog.text)
    fitted.save(tmp_path / "model")
    assert api.audit(LINKS, tmp_path / "model") == api.audit(LINKS, fitted)


def test_a_model_gives_probabilities_only_for_links_like_its_own(fitted, caplog, study_model):
    def known(links, model=fitted, **options):
        judged = api.audit(links, model, **options)
        return np.mean([j.error_probability is not None for j in judged])

    assert known(LABELLED) > 0.95
    assert known(rescaled(LABELLED, lambda score: 10 * score)) == 0
    assert "scores are unlike those that the model was fitted on" in caplog.text
    assert known(one_score(LABELLED)) == known(LABELLED, against=OTHER) == 0
    soup = {"start": 3, "end": 16, "entity": "Abraham Lincoln"}
    assert known([{"id": 1, "text": "We had some soup.", "mentions": [soup]}], study_model) == 0


def test_a_drawn_sample_fits_a_model_for_the_whole_file():
    judged = api.audit(LINKS, api.fit(CHECKED))
    expected = np.mean([j.error_probability for j in judged if j.error_probability is not None])
    estimate = api.estimate(LINKS, CHECKED)
    assert estimate.low < expected < estimate.high


def test_the_riskiest_links_teach_the_ranking_and_calibrate_nothing(caplog):
    documents = records(FORMAT1 / "linked.jsonl.gz")[:60]
    links = {(d["id"], m["start"]): m for d in documents for m in d["mentions"] if m.get("entity")}
    wrong = {place: link["gold"] != link["entity"] for place, link in links.items()}
    before = api.audit(documents)
    rest = [(link.doc, link.start) for link in before[150:]]
    for place in rest:
        del links[place]["gold"]
    after = api.audit(documents, api.fit(documents))
    assert "not a random sample" in caplog.text
    assert all(link.error_probability is None for link in after)
    rest_wrong = {place: wrong[place] for place in rest}
    assert quality(after, rest_wrong) > quality(before, rest_wrong)


def test_an_unrelated_document_does_not_change_how_a_link_is_judged():
    alone = one_score(LINKS[1:])
    before, after = risks(api.audit(alone)), risks(api.audit([*alone, LINKS[0]]))
    assert {place: after[place] for place in before} == pytest.approx(before)


def test_a_ranking_with_gold_fits_what_its_source_fits(tmp_path, caplog):
    api.audit(LABELLED, out=tmp_path / "ranked.csv")
    gold = {(d["id"], str(m["start"])): m["gold"] for d in LABELLED for m in d["mentions"]}
    rows = [
        row | {"gold": gold[row["doc"], row["start"]]} for row in table(tmp_path / "ranked.csv")
    ]
    api.fit(rows), api.fit(LABELLED)
    pattern = r"candidates' scores: (0\.\d+), .* (0\.\d+) for the linker's top-two gap"
    (from_sheet, sheets_gap), (from_source, gap) = re.findall(pattern, caplog.text)
    assert sheets_gap == gap and float(from_sheet) == pytest.approx(float(from_source), abs=0.06)
