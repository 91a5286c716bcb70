"""Verdicts hold for other files than the one that was checked. Only its own sample estimates it."""

import logging
from copy import deepcopy

import numpy as np
import pytest
from reviewed import LINKS, OTHER, checked, is_wrong, mentions, places
from sklearn.metrics import roc_auc_score

from kbrisk import api

EARLY = LINKS[:60]


@pytest.fixture(autouse=True)
def summaries(caplog):
    caplog.set_level(logging.INFO, "kbrisk")


@pytest.fixture(scope="module")
def verdicts():
    return checked(api.sample(EARLY, 200))


@pytest.mark.parametrize("links", [LINKS[:90], LINKS[30:90], OTHER[:60]])
def test_they_settle_and_correct_another_file_and_estimate_nothing(links, verdicts):
    shared = places(verdicts) & places(links)
    judged = api.audit(links, verdicts=verdicts, max_error=0.2)
    assert {(int(link.doc), link.start) for link in judged if link.checked} == shared
    assert all(j.error_probability is None and (j.checked or not j.accept) for j in judged)
    corrected = mentions(api.apply(links, verdicts))
    assert not any(is_wrong(id, m) for id, m in corrected if (id, m["start"]) in shared)
    with pytest.raises(api.InputError, match="Only a sample of this file supports an estimate"):
        api.estimate(links, verdicts)
    assert api.audit(links, api.fit(links, verdicts=verdicts))[0].error_probability is None


def without_order(documents):
    return [{key: d[key] for key in ("id", "text", "mentions")} for d in documents]


def test_a_new_sample_takes_them_over_and_is_drawn_afresh(verdicts):
    mended = deepcopy(EARLY)
    for (_, link), (id, label) in zip(mentions(mended), mentions(checked(EARLY)), strict=True):
        if (id, link["start"]) in places(verdicts):
            link["entity"] = label["gold"]
    drawn = api.sample(mended, 200, verdicts=verdicts)
    again = places(drawn) & places(verdicts)
    assert {(id, m["start"]) for id, m in mentions(drawn) if "gold" in m} == again
    assert 30 < len(again) < 100  # a third, by chance
    both = [verdicts, checked(drawn)]
    found, rate = api.estimate(mended, both), np.mean([is_wrong(*m) for m in mentions(mended)])
    assert found.checked == 200 and found.low < rate < found.high
    # A page's export lacks the order, which the earlier verdicts have shaped.
    export = [verdicts, without_order(checked(drawn))]
    first, second = (api.audit(mended, verdicts=v, max_error=0.2) for v in (both, export))
    assert first == second and any(link.accept and not link.checked for link in first)


def test_a_corrected_file_is_not_sampled_where_it_was_corrected(verdicts):
    assert len(places(api.sample(api.apply(EARLY, verdicts), 200)) & places(verdicts)) < 100


def by_name(documents, first_id):
    """A linker that takes each mention for its entity's title."""
    documents = deepcopy(documents)
    for number, document in enumerate(documents):
        document["id"] = first_id + number
        for mention in document["mentions"]:
            mention["entity"] = document["text"][mention["start"] : mention["end"]]
    return documents


@pytest.mark.parametrize("first_id", [1000, 0], ids=["new ids", "the same ids"])
def test_those_on_other_documents_teach_the_ranking(first_id, caplog):
    last_week, links = api.sample(by_name(EARLY, 0), 200), by_name(LINKS[60:90], first_id)
    untaught = api.audit(links)
    safest = min(untaught, key=lambda judged: judged.risk).entity
    export = deepcopy(without_order(last_week))
    for _, mention in mentions(export):
        mention["verdict"] = "wrong" if mention["entity"] == safest else "right"
        del mention["candidates"]

    def quality(judged):
        return roc_auc_score([j.entity == safest for j in judged], [j.risk for j in judged])

    taught = api.audit(links, verdicts=[export, last_week], max_error=0.2)
    assert quality(untaught) < 0.7 and quality(taught) > 0.95
    assert not any(j.checked or j.accept or j.error_probability for j in taught)
    assert "learns from 200 checked links of other documents" in caplog.text
    assert quality(api.audit(links, api.fit(links, verdicts=[export, last_week]))) > 0.95
    for command in (api.estimate, api.apply):
        with pytest.raises(api.InputError, match="other documents|another text"):
            command(links, export)


def test_a_comparisons_sample_estimates_and_calibrates_nothing_else():
    other = deepcopy(OTHER)
    for _, mention in mentions(other)[::7]:
        mention["entity"] += " 2"
    disputed = checked(api.compare(LINKS, other, 150))
    assert sum(link.checked for link in api.audit(LINKS, verdicts=disputed)) == 150
    with pytest.raises(api.InputError, match="drawn from another file"):
        api.estimate(LINKS, disputed)
    for model in (api.fit(LINKS, verdicts=disputed), api.fit(disputed)):
        assert api.audit(OTHER[:20], model)[0].error_probability is None
