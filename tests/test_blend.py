"""The blend of the trees and the linker's own signal: what it learns, and how it weighs a file."""

from dataclasses import astuple

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from kbrisk.features.levels import ALL_SCORES, ENTITY_ONLY, ONE_SCORE
from kbrisk.risk.audit.blend import OFFSETS, TERMS, Blend, Circumstances
from kbrisk.risk.audit.contributions import either
from kbrisk.study.pretraining.ranking_loss import Compared, fit_ranking
from kbrisk.study.pretraining.stacking import Stacked, fit_blend

BLEND = Blend(dict.fromkeys(TERMS, 1.0), usual_agreement=0.3, variance=0.02)


def stacked(linker, shifts, agreement=None, seed=0):
    """Wrong links exceed right ones by `shifts` in the first terms, and no span is wrong."""
    entity, span = np.zeros((2, 6000, 1 + len(TERMS)))
    entity[:3000, 1 : 1 + len(shifts)] = np.random.default_rng(seed).normal(
        shifts, 1, (3000, len(shifts))
    )
    span[:, 0] = -40
    return Stacked(Compared(linker, entity, span), agreement)


def test_the_coefficients_are_those_of_a_logistic_regression_on_pairs():
    rows = stacked("a", [0.3, 0.8])
    x = rows.compared.entity[:3000, 1:3]
    peer = LogisticRegression(C=1e6, fit_intercept=False).fit(np.r_[x, -x], [1] * 3000 + [0] * 3000)
    first, second, *unseen = fit_blend([rows]).coefficients.values()
    assert [first, second] == pytest.approx(peer.coef_[0], abs=0.02)
    assert unseen == pytest.approx([int(name not in OFFSETS) for name in list(TERMS)[2:]], abs=1e-6)


def test_the_weights_of_two_faults_are_recovered_from_errors_of_either_kind():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 40_000))
    chances = expit(np.array([[1.5], [2.5]]) * x - 2)
    assert expit(either(*logit(chances))) == pytest.approx(1 - (1 - chances).prod(0))
    wrong = (rng.random(x.shape) < chances).any(0)
    rows = np.r_[np.flatnonzero(wrong)[:10_000], np.flatnonzero(~wrong)[:10_000]]
    start, zeros = np.full(len(rows), -2), np.zeros(len(rows))
    compared = Compared("a", np.c_[start, x[0, rows], zeros], np.c_[start, zeros, x[1, rows]])
    assert fit_ranking([compared], np.ones(2)) == pytest.approx([1.5, 2.5], abs=0.15)


def test_no_coefficient_is_negative_and_every_linker_counts_alike():
    first, second = stacked("a", [-0.5, 0.2], 0.2), stacked("b", [0.1, 1.0], 0.4)
    once, often = fit_blend([first, second]), fit_blend([first, *[second] * 5])
    assert next(iter(once.coefficients.values())) == 0
    assert often.coefficients == pytest.approx(once.coefficients, abs=1e-3)
    assert (once.usual_agreement, once.variance) == pytest.approx((0.3, 0.01))


def lone_score(agreement, links):
    return BLEND.weights(Circumstances(ONE_SCORE, agreement, links, True, True, False)).score


def test_a_lone_score_is_turned_round_only_if_it_clearly_opposes_the_trees():
    assert lone_score(-0.4, 5000) == -lone_score(0.4, 5000) < 0
    assert lone_score(-0.4, 3) > 0 and lone_score(-0.03, 5000) >= 0
    assert lone_score(0.6, 5000) > lone_score(0.6, 10) > lone_score(0.3, 10) == pytest.approx(0.3)


def test_without_scores_the_entity_trees_count_as_they_are():
    def of_entity(*seen):
        return astuple(BLEND.weights(Circumstances(*seen)))[:5]

    assert of_entity(ENTITY_ONLY, 0, 0, False, False, False) == (1, 1, 0, 0, 0)
    assert of_entity(ALL_SCORES, 0.3, 99, False, False, True) == (0, 1, 0, 0, 1)
