"""The review loop's draws, intervals and promise, against scipy and brute force."""

from dataclasses import astuple
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from kbrisk.audit.review import acceptance, intervals
from kbrisk.audit.review.alternatives import best_switch
from kbrisk.audit.review.estimating import compare, estimate_errors
from kbrisk.audit.review.plan import Plan, allocate, parse_record
from kbrisk.audit.review.sampling import first_round, next_round
from kbrisk.links.outcomes import Outcome
from kbrisk.risk.audit.calibration import Calibration
from kbrisk.study.audits.review_loop import KnownLinks, simple_random_width, simulate

NONE = np.zeros(1)


def known(chance, seed=0):
    """Links whose risks rise, and that are wrong with these chances whatever the risks say."""
    wrong = np.random.default_rng(seed).random(len(chance)) < chance
    risk = np.linspace(0.02, 0.9, len(chance)) ** 3
    none = np.zeros(len(chance), bool)
    repeat = np.arange(len(chance))
    return KnownLinks(wrong, risk, repeat, np.full(len(chance), np.nan), none, none, none)


@pytest.mark.parametrize("hits", [0, 1, 90, 1000, 2000])
def test_one_stratum_of_a_large_file_gives_wilsons_interval_with_continuity_correction(hits):
    found = intervals.share(np.array([1e12]), np.array([2000]), np.array([hits]), NONE)
    wilson = stats.binomtest(hits, 2000).proportion_ci(method="wilsoncc")
    assert found == pytest.approx((hits / 2000, wilson.low, wilson.high), abs=1e-5)


@pytest.mark.parametrize("errors", [(0, 20), (6, 5), (15, 45), (100, 2)])
def test_the_exact_coverage_in_two_strata(errors):
    sizes, sampled, covered = np.array([300, 60]), np.array([25, 20]), 0
    chances = [
        stats.hypergeom.pmf(np.arange(n + 1), size, wrong, n)
        for size, wrong, n in zip(sizes, errors, sampled, strict=True)
    ]
    for hits in product(*(np.flatnonzero(chance > 1e-5) for chance in chances)):
        _, low, high = intervals.share(sizes, sampled, np.array(hits), np.zeros(2))
        covered += chances[0][hits[0]] * chances[1][hits[1]] * (low <= sum(errors) / 360 <= high)
    assert 0.95 < covered < 0.999


def test_the_many_strata_of_a_sample_for_acceptance_give_a_weighted_estimate():
    links = known(np.linspace(0, 0.9, 4070) ** 3)
    samples = [links.draw(400, seed, 0.05) for seed in range(60)]
    found = np.array([links.estimate(sample) for sample in samples])
    weighted = [np.average(links.wrong[s.sampled], weights=s.weights[s.sampled]) for s in samples]
    assert samples[0].plan.strata == 50 and found[:, 0] == pytest.approx(weighted)
    assert np.mean(found[:, 2] - found[:, 1]) == pytest.approx(
        2 * 1.96 * np.std(weighted), rel=0.25
    )
    assert np.mean([links.covers(sample) for sample in samples]) >= 0.93


@pytest.mark.parametrize(("slope", "spread"), [(0.6, 2), (3, 15), (-1, 2)])
def test_the_calibration_is_the_likeliest_line_that_rises(slope, spread):
    random = np.random.default_rng(0)
    log_odds, weight = random.normal(0, spread, 300), random.uniform(1, 5, 300)
    wrong = random.random(300) < special.expit(slope * log_odds - 2)

    def loss(line):
        log_chance = special.log_expit((2 * wrong - 1) * (line[0] * log_odds + line[1]))
        return 2 * (line[0] - 1) ** 2 - weight @ log_chance / weight.mean()

    best = optimize.minimize(loss, [1, 0], bounds=[(0.05, None), (None, None)], tol=1e-12).x
    assert astuple(Calibration.fit(log_odds, wrong, weight)) == pytest.approx(best, abs=1e-4)


def test_unsettled_links_are_right_for_low_and_wrong_for_high():
    links = known(np.full(1000, 0.2))
    sample = links.draw(200, 0)
    outcome, open_rows = links.check(sample), np.flatnonzero(sample.sampled)[::5]

    def with_those(*outcomes):
        changed = outcome.copy()
        changed[open_rows] = np.resize(outcomes, len(open_rows))
        return estimate_errors(sample, changed)

    unsettled = with_those(Outcome.UNSURE, Outcome.UNCHECKED)
    assert (unsettled.checked, unsettled.unsettled) == (160, 40)
    assert unsettled.low == pytest.approx(with_those(Outcome.RIGHT).low)
    assert unsettled.high == pytest.approx(with_those(Outcome.WRONG).high)


def test_the_checks_that_are_said_to_halve_an_interval_do():
    more = intervals.checks_to_halve(5000, 300)
    before, after = (simple_random_width(5000, 1000, size) for size in (300, 300 + more))
    assert after / before == pytest.approx(0.5, abs=0.01)


def test_the_paired_difference_covers_the_truth():
    links, random = known(np.linspace(0, 0.4, 2000)), np.random.default_rng(1)
    disputed = random.random(2000) < np.where(links.wrong, 0.6, 0.05)
    other_right = disputed & links.wrong & (random.random(2000) < 0.7)
    truth = (other_right.sum() - (disputed & ~links.wrong).sum()) / 1600
    samples = [links.draw(300, seed) for seed in range(60)]
    found = np.array([compare(s, links.check(s), 1600, disputed, other_right) for s in samples])
    assert np.mean((found[:, 1] <= truth) & (truth <= found[:, 2])) >= 0.9
    assert found[:, 0].mean() == pytest.approx(truth, abs=0.01) and (found[:, 1] > 0).mean() > 0.5


@pytest.mark.parametrize("seed", range(12))
def test_the_least_sum_is_too_high_no_more_often_than_it_says(seed):
    """Over every sample that two strata of a few links can give."""
    values = np.random.default_rng(seed).choice([-1.0, 0, 1], 15, p=[0.25, 0.1, 0.65])
    weights, limits = np.repeat([6 / 4, 9 / 3], [6, 9]), []
    for first, second in product(combinations(range(6), 4), combinations(range(6, 15), 3)):
        sampled = np.isin(np.arange(15), first + second)
        limits.append(intervals.least_sum(values, sampled, weights, 0.3))
    assert np.mean(np.array(limits) > values.sum()) <= 0.3
    assert max(limits) > 7 - 8  # what seven ones make certain


def test_five_sampled_links_do_not_vouch_for_hundreds():
    links = known(np.where(np.arange(3000) > 2700, 1.0, 0.05))
    sample = links.draw(200, 0, 0.05)
    score = np.where(np.arange(3000) > 2700, 0.9, np.nan)
    assert 3 <= sample.sampled[2701:].sum() <= 6
    assert best_switch(sample, links.check(sample), score, links.wrong) is None


def test_the_promise_holds_if_every_doubted_link_is_right():
    links, kept = known(np.full(3000, 0.03)), []
    doubted = ~links.wrong & (np.arange(3000) % 2 == 0)  # which doubles the others' error rate
    for seed in range(40):
        sample = links.draw(500, seed, 0.05)
        accepted = sample.accepted(links.check(sample), 0.05, doubted)
        assert not (accepted & doubted).any()
        kept.append(links.wrong[accepted].sum() <= 0.05 * accepted.sum())
    assert np.mean(kept) >= 0.9


def test_the_simulation_withholds_the_repeats_of_a_rejected_link():
    links = known(np.full(3000, 0.01))
    sample = links.draw(500, 0, 0.2)
    rejected = np.flatnonzero(sample.sampled & links.wrong)[0]
    before = links.accept(sample, 0.2)[0]
    links.repeat[np.flatnonzero(~sample.sampled)[:25]] = links.repeat[rejected]
    assert links.accept(sample, 0.2)[0] == pytest.approx(before - 25 / 2500)


def test_the_allocation_has_the_least_variance():
    weights, room = np.array([5.0, 1, 2.5]), np.array([4, 9, 9])
    options = [n for n in product(*(range(1, r + 1) for r in room)) if sum(n) == 12]
    best = min(options, key=lambda n: (weights**2 / n).sum())
    assert tuple(allocate(12, weights, np.zeros(3, int), room)) == best


@given(st.integers(1, 500), st.floats(0, 1), st.floats(0, 1), st.sampled_from([None, 0.05]))
def test_rounds_have_their_sizes_and_can_be_drawn_again(links, first, second, max_error):
    risk, size = np.random.default_rng(links).random(links), max(1, int(first * links))
    more = int(second * (links - size))
    one = first_round("file", risk, np.arange(links), size, 7, max_error)
    two = next_round(one, risk, np.where(one.sampled, Outcome.RIGHT, 0), more, 7, max_error)
    assert np.array_equal(two.sampled_in == 0, one.sampled)
    assert (one.sampled.sum(), two.sampled.sum()) == (size, size + more)
    assert parse_record(two.plan.record(0)) == (two.plan, 0)


def test_each_link_is_drawn_as_often_as_the_plan_says():
    links = known(np.zeros(200))
    samples = [links.draw(40, seed) for seed in range(400)]
    plan, times = samples[0].plan, np.sum([sample.sampled for sample in samples], axis=0)
    expected = 400 * (plan.totals / plan.sizes)[plan.stratum(samples[0].band)]
    assert np.ptp(expected) > 20 and stats.chisquare(times, expected).pvalue > 0.01


@given(st.integers(1, 300), st.floats(0, 1), st.floats(0, 0.9))
def test_a_bet_is_convex_and_no_better_than_fair(links, rate, stake):
    sampled, errors = round(rate * links), np.arange(links + 1)
    found = np.arange(sampled + 1)[:, None]
    ways = special.comb(errors, found) * special.comb(links - errors, sampled - found)
    kept = (ways * (1 - stake) ** found).sum(axis=0) / special.comb(links, sampled)
    payout = acceptance.log_payout(errors, links, sampled, stake)
    assert (payout <= -np.log(kept) + 1e-8).all() and (payout >= -0.8 * np.log(kept) - 1e-8).all()
    assert (np.diff(payout, 2) >= -1e-8).all()


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_the_promise_holds_whatever_is_withheld_after_the_verdicts(seed):
    """Over all that five strata can find. Each prefix keeps so few links that it just breaks it."""
    random = np.random.default_rng(seed)
    errors, sampled = random.integers(2, 5, 5), random.integers(3, 12, 5) if seed else np.full(5, 9)
    plan = Plan("file", "order", 200, 5).with_round(0, sampled)
    found = np.array(
        list(product(*(range(min(e, n) + 1) for e, n in zip(errors, sampled, strict=True))))
    )
    chances = stats.hypergeom.pmf(found, 40, errors, sampled).prod(axis=1)
    least = np.empty(len(found))
    for row, wrong in enumerate(found):
        kept = np.diff(np.maximum((errors - wrong).cumsum() * 8 - 1, 0), prepend=0)
        findings = acceptance.Findings(plan, wrong[None], np.zeros((1, 5), int), kept)
        least[row] = acceptance.p_values(findings, 1 / 8).min()
    for level in (0.04, 0.1, 0.3, 0.6):
        assert chances[least <= level].sum() <= level
    assert chances[least <= 0.6].sum() > 0.1


def test_a_p_value_is_that_of_the_worst_place_for_the_missed_errors_or_slightly_more():
    sizes, sampled, wrong = np.full(5, 12), np.array([6, 6, 5, 7, 2]), np.array([0, 1, 0, 1, 0])
    plan, stake = (
        Plan("", "", 60, 5).with_round(0, sampled),
        acceptance._stakes(sampled, sizes, 0.2),
    )
    findings = acceptance.Findings(plan, wrong[None], np.zeros((1, 5), int), sizes - sampled)
    # By stratum and number of missed errors: a bet's winnings over what it wins on average.
    found, errors = np.arange(8)[:, None, None], wrong + np.arange(8)[:, None]
    mean = (stats.hypergeom.pmf(found, 12, errors, sampled) * (1 - stake) ** found).sum(axis=0)
    won = ((1 - stake) ** wrong / mean).T
    for last, p in enumerate(acceptance.p_values(findings, 0.2)[0]):
        too_many = int(0.2 * (sizes - sampled)[: last + 1].sum()) + 1
        places = product(*(range(min(too_many, 12 - n) + 1) for n in sampled[: last + 1]))
        least = min(won[range(last + 1), own].prod() for own in places if sum(own) == too_many)
        assert min(1 / least, 1) <= p <= 1.5 / least


def test_looks_after_each_of_three_rounds_keep_the_level():
    p = np.random.default_rng(0).random((3, 200_000))
    assert 0.045 < acceptance.passes(p).mean() < 0.051


def test_errors_among_the_safest_links_do_not_end_the_search():
    links = known(np.select([np.arange(6000) < 300, np.arange(6000) < 4500], [0.2, 0.02], 0.6))
    shares = [links.accept(links.draw(400, seed, 0.1), 0.1)[0] for seed in range(20)]
    assert np.mean(np.array(shares) > 0.6) >= 0.9


def test_a_clean_file_is_accepted_beyond_the_strata_that_its_sample_aimed_at():
    links = KnownLinks(np.zeros(5000, bool), np.full(5000, 0.3), np.arange(5000))
    sample = links.draw(400, 0, 0.05)
    assert sample.plan.totals[40:].max() == 2 and links.accept(sample, 0.05)[0] > 0.85


def test_a_round_that_nobody_checked_accepts_nothing():
    links = known(np.full(4000, 0.12))
    one = links.draw(400, 0, 0.1)
    outcome = links.check(one)
    two = next_round(one, links.risk, outcome, 1000, 0, None)
    assert not two.accepted(outcome, 0.1, np.zeros(4000, bool)).any()


def test_a_first_round_spreads_as_far_as_the_risks_give_hope():
    def sampled(risk):
        return first_round("file", np.full(4000, risk), np.arange(4000), 400, 0, 0.05).plan.totals

    assert set(sampled(0.01)) == {8}
    assert sampled(0.3)[:40].min() >= 9 and sampled(0.3)[40:].min() >= 2


@pytest.mark.parametrize(
    "wrong",
    [
        np.arange(3000) % 17 == 0,  # just too many, everywhere
        (np.arange(3000) > 2400) & (np.arange(3000) % 3 == 0),  # where few are sampled
    ],
)
def test_the_promise_is_kept_on_awkward_files_in_one_round_or_two(wrong):
    links, broken = known(wrong.astype(float)), 0
    for seed in range(60):
        one = links.draw(200, seed, 0.05)
        two = next_round(one, links.risk, links.check(one), 200, seed, 0.05)
        broken += not (links.accept(one, 0.05)[1] and links.accept(two, 0.05)[1])
    assert broken <= 6


def test_the_round_that_is_advised_accepts_links():
    links, borne_out = known(np.where(np.arange(40_000) < 32_000, 0.02, 0.5)), []
    for seed in range(40):
        one = links.draw(150, seed, 0.05)
        outcome = links.check(one)
        findings = one.findings(outcome)
        if not acceptance.accepted_strata(findings, 0.05) and (
            more := acceptance.checks_needed(findings, 0.05)
        ):
            two = next_round(one, links.risk, outcome, more, seed, 0.05)
            borne_out.append(links.accept(two, 0.05)[0] > more / 40_000)
    assert len(borne_out) >= 3 and np.mean(borne_out) >= 0.8


def test_no_round_is_advised_where_too_many_links_are_wrong():
    links = known(np.full(5000, 0.3))
    sample = links.draw(400, 0, 0.05)
    assert acceptance.checks_needed(sample.findings(links.check(sample)), 0.05) is None


def test_alternatives_are_taken_only_where_they_gain():
    links = known(np.where(np.arange(3000) > 2600, 0.85, 0.05))
    score = np.select([np.arange(3000) > 2600, np.arange(3000) > 1500], [0.8, 0.3], np.nan)
    sample = links.draw(300, 0)
    outcome = links.check(sample)
    switch = best_switch(sample, outcome, score, links.wrong)
    assert np.array_equal(switch.links, (score == 0.8) & ~sample.sampled)
    gain = (2 * links.wrong[switch.links] - 1).sum()
    assert gain / 3 < switch.least_gain < gain
    assert best_switch(sample, outcome, score, np.zeros(3000, bool)) is None
    unsure = np.where(links.wrong & sample.sampled, Outcome.UNSURE, outcome)
    assert best_switch(sample, unsure, score, links.wrong) is None


def test_a_good_order_saves_labels_and_accepts_links():
    result, looser = simulate(known(np.linspace(0, 1, 3000) ** 6), 300, 10, [0.05, 0.1])
    assert result["width"] < result["simple_width"] and result["labels_saved"] > 0.25
    assert looser["accepted"] > result["accepted"] > 0.5 and result["auto_gain"] == 0
    assert result["kind_coverage"] >= 0.8 and result["part_coverage"] >= 0.8
    assert (result["variant_rounds"], looser["variant_rounds"]) == (5, 5)
