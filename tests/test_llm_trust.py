"""How far the audit trusts a language model."""

import numpy as np
import pytest
from scipy.integrate import quad

from kbrisk import api
from kbrisk.documents import Document, Mention
from kbrisk.links.answers import llm_trust
from kbrisk.links.opinion_files import LLM, Author, DocumentOpinion, Finding, opinion_record


def test_the_trust_is_the_posterior_that_the_answers_are_no_guesses():
    knows = quad(lambda rate: rate**2 * (1 - rate), 0, 1)[0]
    guesses = 1 / 2 * 1 / 4 * 2 / 3
    found = llm_trust(np.array([2, 4, 3]), np.array([True, True, False]))
    assert found == pytest.approx(knows / (knows + guesses))


def test_answers_that_agree_at_the_rate_of_chance_move_the_risks_far_less():
    ids = ["Paris", "Paris Hilton", "Paris (mythology)", "Paris, Texas"]
    documents = [Document(str(n), f"Paris {n}", [Mention(0, 5)]) for n in range(120)]
    mention = {"start": 0, "end": 5, "entity": ids[0]}
    links = [{"id": d.id, "text": d.text, "mentions": [mention]} for d in documents]

    def spread(choices):
        findings = (Finding(Mention(0, 5), ids[n], {id: {} for id in ids}) for n in choices * 30)
        opinions = (DocumentOpinion(d, [own]) for d, own in zip(documents, findings, strict=True))
        against = [opinion_record(Author(LLM, {"llm": "tiny"}), own) for own in opinions]
        return np.ptp([judgement.risk for judgement in api.audit(links, against=against)])

    assert spread([0, 1, 2, 3]) < spread([0, 0, 0, 3]) / 4
