import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from kbrisk.auroc import auroc
from kbrisk.study.evaluation import curves, relatedness
from kbrisk.study.evaluation.bootstrap import auroc_draws, document_weights
from kbrisk.study.evaluation.estimates import Measured
from kbrisk.study.evaluation.f1 import f1, f1_draws, right
from kbrisk.study.evaluation.risks import outcome
from kbrisk.study.evaluation.significance import half_width, interval, t_test
from kbrisk.study.labels import Labels
from kbrisk.study.reporting.risk_tables import auroc_rows
from kbrisk.study.reporting.verdicts import verdict


@pytest.fixture(params=range(3))
def sample(request):
    rng = np.random.default_rng(request.param)
    wrong = rng.random(300) < 0.3
    return wrong, (wrong + rng.standard_normal(300)).round(1), rng.integers(0, 20, 300)


def test_auroc_counts_the_pairs_in_which_the_error_is_riskier(sample):
    wrong, risk, _ = sample
    risk[:10], risk[10:20] = np.inf, -np.inf
    errors, rest = risk[wrong, None], risk[~wrong]
    assert auroc(wrong, risk) == np.mean((errors > rest) + (errors == rest) / 2)
    assert auroc(wrong, np.zeros(300)) == auroc(wrong, np.full(300, np.nan)) == 0.5


def test_roc_joins_the_rates_at_every_threshold(sample):
    wrong, risk, _ = sample
    risk[:10] = -np.inf
    flagged = [risk >= limit for limit in [np.inf, *sorted(set(risk), reverse=True)]]
    false_positives = [flags[~wrong].mean() for flags in flagged]
    true_positives = [flags[wrong].mean() for flags in flagged]
    expected = np.interp(curves.GRID, false_positives, true_positives)
    np.testing.assert_allclose(curves.roc(wrong, risk), expected)


def test_the_bootstrap_is_a_weighted_auroc(sample):
    wrong, risk, doc = sample
    weights, seeds = document_weights("t", 20, 5), np.array([risk, risk**3 - risk])
    expected = [
        np.mean([metrics.roc_auc_score(wrong, seed, sample_weight=w[doc]) for seed in seeds])
        for w in weights.T
    ]
    assert auroc_draws(seeds, wrong, doc, weights) == pytest.approx(expected)
    assert (weights.sum(0) == 20).all()


def test_selective_curves_match_brute_force(sample):
    wrong, risk, _ = sample
    rng = np.random.default_rng(0)
    orders = [wrong[np.lexsort((rng.random(300), risk))] for _ in range(2000)]
    expected = np.mean([order.cumsum() / np.arange(1, 301) for order in orders], 0)
    np.testing.assert_allclose(curves.selective_risk(wrong, risk), expected, atol=0.02)
    found = np.mean([order[-30:].sum() for order in orders]) / wrong.sum()
    assert curves.caught(wrong, risk, np.array([0.1])) == pytest.approx(found, abs=0.002)
    assert curves.calibration_error(
        np.array([1, 0, 0]), np.array([0.5, 0.5, 0.3])
    ) == pytest.approx(0.1)


def paired(ours, theirs):
    one, other = (Measured([runs], np.zeros(1), np.zeros((1, 1))) for runs in (ours, theirs))
    return t_test(one.less(other).runs[0])


def test_t_tests_match_the_closed_form_for_three_seeds():
    """With two degrees of freedom, P(|T| < t) is t / sqrt(2 + t^2)."""
    ours = np.array([2.0, 4.0, 6.0])
    # The differences 1, 2, 3 give t^2 = 12. A seed that only one method has is left out.
    assert paired(ours, np.array([1, 2, 3, 99])) == pytest.approx(1 - np.sqrt(12 / 14))
    # Against a single run they are 1, 3, 5, and t^2 = 6.75.
    assert paired(ours, np.array([1])) == pytest.approx(1 - np.sqrt(6.75 / 8.75))
    critical = np.sqrt(2 * 0.95**2 / (1 - 0.95**2))
    assert half_width(ours) == pytest.approx(critical * 2 / np.sqrt(3))


def test_results_that_do_not_vary_have_no_p_value():
    ours = np.array([0.7, 0.8, 0.9])
    assert np.isnan([paired(ours, ours - 0.1), paired(ours[:1], ours), half_width(ours[:1])]).all()
    assert half_width(np.zeros(3)) == 0


def test_an_interval_needs_most_draws():
    draws = np.arange(201.0)
    assert interval(np.r_[draws, [np.nan] * 200]) == pytest.approx((5, 195))
    assert np.isnan(interval(np.r_[draws, [np.nan] * 201])).all()


@pytest.fixture
def labels():
    """Five test mentions. The last has no candidate."""
    zeros = np.zeros(5)
    gold = np.array([0, 1, 0, 0, -1])
    return Labels(
        list("aabbb"), zeros + 2, zeros, zeros, [], [], gold, zeros, zeros, zeros, np.arange(4)
    )


def test_a_mention_without_candidates_counts_against_f1(labels):
    slots = np.zeros(4, int)
    assert f1(slots, labels) == pytest.approx(stats.hmean([3 / 4, 3 / 5]))
    assert f1_draws(right(slots, labels), labels, np.array([[0], [2]])) == pytest.approx(0.8)


@pytest.mark.parametrize(("shift", "note"), [(0, "no prediction"), (1, "every prediction")])
def test_one_class_gives_an_empty_auroc_and_a_note(labels, shift, note):
    slots, risks = labels.gold_slot[:4] + shift, np.random.default_rng(0).random((2, 4))
    outcomes = [
        outcome(risks, slots, labels, 100, linker="dca", source="s", method=method, target="t")
        for method in ("rival", "kbrisk")
    ]
    row = auroc_rows(outcomes)[0]
    assert np.isnan([row["auroc"], row["diff_low"], row["p_value"]]).all() and note in row["note"]


def test_verdicts():
    assert verdict([(0.1, 0.2), (0.01, 0.2)]) == "holds"
    assert verdict([(0.1, 0.2), (-0.2, -0.1)]) == "fails"
    assert verdict([(0.1, 0.2), (-0.1, 0.1)]) == verdict([(np.nan, np.nan)]) == "inconclusive"


def test_relatedness_measures(tmp_path):
    ranked = np.array([0, 1, 0, 1, 0])
    assert relatedness.average_precision(ranked) == pytest.approx((1 / 2 + 2 / 4) / 2)
    assert relatedness.average_precision(np.array([1, 0, 1])) == pytest.approx((1 + 2 / 3) / 2)
    assert relatedness.ndcg(ranked, 5) == pytest.approx((1 + 1 / 2) / 2)
    measure = relatedness.link_measure(np.arange(8), np.arange(6, 10), 64)
    assert measure == pytest.approx(1 - (3 - 1) / (6 - 2))
    (tmp_path / "kore").write_text("A\n\tB_1\n\tC\n\nD\n\tE\n")
    assert relatedness.read_kore(tmp_path / "kore") == [
        ("A", [("B 1", 0), ("C", -1)]),
        ("D", [("E", 0)]),
    ]
    (tmp_path / "svm").write_text("1 qid:4 1:0.5 2:0.1 # 10-11\n0 qid:4 1:0.2 # 10-12\n")
    (tmp_path / "ids").write_text("A\t10\nB b\t11\n")
    queries = relatedness.read_ceccarelli(tmp_path / "svm", tmp_path / "ids")
    assert queries == [("A", [("B b", 1), ("[12]", 0)])]
