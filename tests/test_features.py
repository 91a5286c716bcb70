"""Pairs, every feature that is computed from them, and how kbrisk_plus picks its inputs."""

from dataclasses import replace
from math import exp, isnan, log, nan
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import FORMAT1
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from kbrisk.documents import TRAIN, VALIDATION
from kbrisk.errors import InputError
from kbrisk.features.answers import TO_LEARN_FROM
from kbrisk.features.linker_metrics import class_centres, with_linker_metrics
from kbrisk.features.pairs import Pairs
from kbrisk.features.registry import FEATURES
from kbrisk.features.table import FeatureTable
from kbrisk.legacy.format1 import load_plus
from kbrisk.links.stances import Stance
from kbrisk.risk.scorers.plus import KBRiskPlus

IDEAS = KBRiskPlus().ideas
TEMPERATURE = 2
TITLES = 7
TEXTS = ["Jordan", "Michael Jordan", "Paris", "JORDAN", "Jordán"]
LOWER, FOLDED = np.array([0, 1, 2, 0, 3]), ["jordan", "michael jordan", "paris", "jordan", "jordan"]
MEASURED = "opening_cosine log_anchor_count name_similarity wikidata_number mention_characters"


def random_pairs(sizes, seed=0):
    """Mentions with these numbers of candidates. Spellings and entities recur in a document."""
    rng = np.random.default_rng(seed)
    mentions, count = len(sizes), sum(sizes)
    offsets = np.r_[0, np.cumsum(sizes)]
    doc = np.sort(rng.choice([2, 5, 6, 9], mentions))
    doc[-1] = 11  # a mention on its own
    adjacent = rng.random((TITLES, TITLES)) < 0.3
    links = sparse.csr_array(adjacent | adjacent.T)
    vectors = rng.normal(size=(TITLES, 3)).astype(np.float32)
    predicted, correct = (
        np.isin(np.arange(count), offsets[:-1] + rng.integers(sizes)) for _ in range(2)
    )
    text = rng.integers(len(TEXTS), size=mentions)
    measured = {name: rng.integers(3, size=count) / 2 for name in MEASURED.split()}
    measured["wikidata_number"][::5] = nan
    measured["all_capitals"] = rng.integers(2, size=count)
    return Pairs(
        row=np.arange(mentions),
        doc=doc,
        split=np.where(doc < 6, TRAIN, VALIDATION),
        string=LOWER[text],
        texts=TEXTS,
        text=text,
        offsets=offsets,
        entity=(entity := np.concatenate([rng.permutation(TITLES)[:size] for size in sizes])),
        correct=correct,
        metrics={
            "prior": rng.integers(3, size=count) / 8,
            "log_links": rng.integers(4, size=TITLES)[entity],
        }
        | measured,
        groups={"prior": "kb", "log_links": "extra"},
        titles=list("ABCDEFG"),
        entity_vectors=vectors / np.linalg.norm(vectors, axis=1, keepdims=True),
        link_offsets=links.indptr,
        links=links.indices,
        predicted=predicted,
        # A prediction always has a score, and some other candidates have none.
        score=np.where(predicted | (rng.random(count) < 0.8), rng.normal(size=count), nan),
        features=rng.normal(size=(count, 2)),
        rank=np.where(predicted, 0, rng.choice([1, 2, 3, nan], count)),
        place=rng.integers(2, size=mentions),
        from_prior=rng.random(count) < 0.4,
        has_id=np.ones(count, bool),
        stances=rng.integers(len(Stance), size=(mentions, 3)),
        their_confidence=rng.random((mentions, 3)),
        chosen_by=rng.random((count, 3)) < 0.2,
    )


def as_objects(pairs):
    """One plain object per pair, which knows the pairs around it."""
    links = pairs.cross_links.toarray()
    every = [
        SimpleNamespace(
            mention=mention,
            doc=pairs.doc[mention],
            string=pairs.string[mention],
            text=FOLDED[pairs.text[mention]],
            entity=pairs.entity[i],
            rank=pairs.rank[i],
            place=pairs.place[mention],
            from_prior=pairs.from_prior[i],
            votes=sum(pairs.chosen_by[i]),
            opinions=[
                opinion
                for opinion in zip(
                    pairs.stances[mention], pairs.their_confidence[mention], strict=True
                )
                if opinion[0] != Stance.UNKNOWN
            ],
            predicted=pairs.predicted[i],
            correct=pairs.correct[i],
            score=pairs.score[i] / TEMPERATURE,
            vector=pairs.entity_vectors[pairs.entity[i]],
            links=set(np.flatnonzero(links[pairs.entity[i]])),
            **{name: values[i] for name, values in pairs.metrics.items()},
        )
        for mention in range(len(pairs))
        for i in range(*pairs.offsets[mention : mention + 2])
    ]
    for p in every:
        p.candidates = [q for q in every if q.mention == p.mention]
        p.confidence = exp(p.score) / np.nansum([exp(q.score) for q in p.candidates])
        p.elsewhere = [q for q in every if q.doc == p.doc and q.mention != p.mention]
        p.neighbours = [q for q in p.elsewhere if q.predicted]
        p.repeats = [q for q in p.neighbours if q.string == p.string]
        p.spelt_otherwise = [q for q in p.neighbours if q.string != p.string]
    return every


def mean(values, default=0):
    return np.mean(values) if values else default


def pooled_confidence(p):
    same = [q for q in [p, *p.elsewhere] if (q.string, q.entity) == (p.string, p.entity)]
    return np.nansum([q.confidence for q in same]) / (1 + len(p.repeats))


def rare_coherence(p):
    weights = {q.entity: 1 / (1 + q.log_links) for q in p.neighbours if q.entity in p.links}
    return log(1 + sum(weights.values()))


def entity_coherence(p):
    total = sum(q.vector for q in p.spelt_otherwise)
    return p.vector @ total / np.linalg.norm(total) if p.spelt_otherwise else 0


def log_coherence(p):
    return log(1 + len({q.entity for q in p.neighbours} & p.links))


def agreeing(p, others):
    return mean([q.entity == p.entity for q in others], default=nan)


def of_neighbours(value):
    return lambda p: mean([value(q) for q in p.neighbours if not isnan(value(q))], default=nan)


def taking(p, stance):
    return [confidence for own, confidence in p.opinions if own == stance]


def share_taking(stance):
    return lambda p: mean([own == stance for own, _ in p.opinions], default=nan)


def is_competing(p):
    return not p.predicted and (p.rank < 3 or p.from_prior or p.votes > 0)


ORACLES = {
    "linker_rank": lambda p: p.rank,
    "linker_place": lambda p: p.place,
    "close_rank": lambda p: p.rank if p.rank < 3 else nan,
    "competing_candidates": lambda p: sum(map(is_competing, p.candidates)),
    "effective_length": lambda p: (
        12 if p.all_capitals == p.name_similarity == 1 else p.mention_characters
    ),
    "known_prior": lambda p: p.prior if any(q.prior for q in p.candidates) else nan,
    "log_anchor_links": lambda p: log(1 + (exp(p.log_anchor_count) - 1) * p.prior),
    "known_opening_cosine": lambda p: p.opening_cosine or nan,
    "repeats_agreeing": lambda p: agreeing(p, [q for q in p.neighbours if q.text == p.text]),
    "longer_mentions_agreeing": lambda p: agreeing(
        p, [q for q in p.neighbours if p.text != q.text and p.text in q.text]
    ),
    "other_mentions_agreeing": lambda p: sum(
        q.entity == p.entity and q.text != p.text for q in p.neighbours
    ),
    "document_name_similarity": of_neighbours(lambda q: q.name_similarity),
    "document_wikidata_number": of_neighbours(lambda q: q.wikidata_number),
    "document_coverage": of_neighbours(lambda q: q.log_links > 0),
    "relative_log_links": lambda p: p.log_links - of_neighbours(lambda q: q.log_links)(p),
    "relative_coherence": lambda p: log_coherence(p) - of_neighbours(log_coherence)(p),
    "vote_share": lambda p: p.votes / 3,
    "agreeing_share": share_taking(Stance.SAME),
    "disputing_share": share_taking(Stance.OTHER),
    "abstaining_share": share_taking(Stance.ABSTAINED),
    "overlap_same_share": share_taking(Stance.OVERLAP_SAME),
    "overlap_other_share": share_taking(Stance.OVERLAP_OTHER),
    "unmarked_share": share_taking(Stance.NO_SPAN),
    "agreeing_linkers": lambda p: len(taking(p, Stance.SAME)) if p.opinions else nan,
    "disputing_linkers": lambda p: len(taking(p, Stance.OTHER)) if p.opinions else nan,
    "agreeing_among_linked": lambda p: mean(
        [s == Stance.SAME for s, _ in p.opinions if s <= Stance.OTHER], default=nan
    ),
    "agreeing_confidence": lambda p: highest(taking(p, Stance.SAME)),
    "disputing_confidence": lambda p: highest(taking(p, Stance.OTHER)),
    "log_coherence": log_coherence,
    "log_prior": lambda p: log(p.prior + 0.001),
    "candidates": lambda p: len(p.candidates),
    "prior_mass": lambda p: sum(q.prior for q in p.candidates),
    "score": lambda p: p.score,
    "confidence": lambda p: p.confidence,
    "log_odds": lambda p: log((p.confidence + 0.0001) / (1.0001 - p.confidence)),
    "entropy": lambda p: -np.nansum([q.confidence * log(q.confidence) for q in p.candidates]),
    "repeats": lambda p: log(1 + len(p.repeats)),
    "pooled_confidence": pooled_confidence,
    "document_confidence": lambda p: mean([q.confidence for q in p.neighbours]),
    "document_prior": lambda p: mean([q.prior for q in p.neighbours]),
    "document_log_links": lambda p: mean([q.log_links for q in p.neighbours]),
    "document_mentions": lambda p: log(1 + len(p.neighbours)),
    "rare_coherence": rare_coherence,
    "entity_coherence": entity_coherence,
}


def highest(values):
    return max((value for value in values if not isnan(value)), default=nan)


def gap_of(oracle):
    return lambda p: oracle(p) - highest(oracle(q) for q in p.candidates if q is not p)


def lead_of(oracle, among):
    """For a feature of which more is safer. It is the link's lead, whichever pair asks."""

    def lead(p):
        (link,) = (q for q in p.candidates if q.predicted)
        return oracle(link) - highest(oracle(q) for q in p.candidates if q is not link and among(q))

    return lead


COMPARED = {
    "prior_gap": gap_of(lambda p: p.prior),
    "score_gap": gap_of(ORACLES["score"]),
    "vote_share_over_link": lambda p: (
        (p.votes - sum(q.votes for q in p.candidates if q.predicted)) / 3
    ),
    "known_prior_over_prior": lead_of(ORACLES["known_prior"], lambda q: q.from_prior),
    "wikidata_number_over_disputed": lead_of(lambda p: -p.wikidata_number, lambda q: q.votes),
}

PAIRS = random_pairs([3, 1, 4, 2, 3] * 5)
OBJECTS = as_objects(PAIRS)


def features_of(pairs, ideas=IDEAS):
    return list(FeatureTable(pairs).of_ideas(ideas))


def with_metric(pairs, name, group):
    values = np.linspace(0, 1, len(pairs.entity))
    return replace(
        pairs, metrics=pairs.metrics | {name: values}, groups=pairs.groups | {name: group}
    )


@pytest.mark.parametrize("name", ORACLES | COMPARED)
def test_a_feature_by_brute_force(name):
    expected = [(ORACLES | COMPARED)[name](p) for p in OBJECTS]
    assert np.nanstd(expected) > 0.01  # or a constant would pass
    np.testing.assert_allclose(FeatureTable(PAIRS, TEMPERATURE)[name], expected, atol=1e-5)


def test_every_feature_has_a_test_of_its_value():
    computed = {name for name, f in FEATURES.items() if not f.from_evidence and not f.retired}
    tested_elsewhere = {"coherence", "pos_class_dist", "neg_class_dist", *TO_LEARN_FROM}
    assert computed == {*ORACLES, *tested_elsewhere}


def test_other_scores_change_what_depends_on_them_and_no_more():
    table = FeatureTable(PAIRS)
    before = {name: table[name] for name in ORACLES}
    rescored = table.with_scores(-PAIRS.score, 3)
    afresh = FeatureTable(replace(PAIRS, score=-PAIRS.score), 3)
    for name in before:
        np.testing.assert_array_equal(rescored[name], afresh[name], name)


def test_the_linkers_metrics_by_brute_force():
    pairs = with_linker_metrics(PAIRS, class_centres(PAIRS.part(TRAIN)))
    training = PAIRS.split[PAIRS.mention] == TRAIN
    coherence = [
        len(p.links & {q.entity for q in p.elsewhere if (q.correct if by_gold else q.predicted)})
        for p, by_gold in zip(OBJECTS, training, strict=True)
    ]
    assert any(coherence) and pairs.metrics["coherence"].tolist() == coherence
    for name, members in (("pos_class_dist", PAIRS.correct), ("neg_class_dist", ~PAIRS.correct)):
        centre = PAIRS.features[members & training].mean(0)
        distances = [np.linalg.norm(row - centre) for row in PAIRS.features]
        np.testing.assert_allclose(pairs.metrics[name], distances, atol=1e-6)
    # That coherence knows gold entities, so kbrisk_plus must not see it.
    assert "coherence" not in features_of(pairs) and "pos_class_dist" in features_of(pairs)


@pytest.mark.parametrize(
    "name, is_used, always, has_gap",
    [
        ("edit_distance", True, True, True),
        ("jaccard", True, False, True),
        ("log_anchor_count", True, False, False),
        ("non_prefix", False, False, False),  # one of LearnRisk's, without a feature group
    ],
)
def test_a_metric_as_a_feature_of_kbrisk_plus(name, is_used, always, has_gap):
    pairs = with_metric(PAIRS, name, FEATURES[name].rule_group)
    assert (name in features_of(pairs)) == is_used
    assert (name in features_of(pairs, ideas=[])) == always
    assert (f"{name}_gap" in features_of(pairs)) == has_gap


def test_without_ideas_only_the_base_remains():
    base = ["prior", "log_links", "log_coherence", "log_prior", "score"]
    assert features_of(PAIRS, ideas=[]) == base


def by_mention(elements):
    return st.lists(st.lists(elements, min_size=1, max_size=5), min_size=1, max_size=6)


@given(by_mention(st.sampled_from([nan, -np.inf, -1.0, 0.0, 2.5])))
def test_best_other_is_the_highest_of_the_others(mentions):
    pairs = random_pairs(list(map(len, mentions)))
    expected = [highest(row[:i] + row[i + 1 :]) for row in mentions for i in range(len(row))]
    np.testing.assert_array_equal(pairs.best_other(np.concatenate(mentions)), expected)


@given(by_mention(st.booleans()), st.booleans())
def test_keep_leaves_each_kept_pair_as_it_was(masks, with_output):
    def described(pairs):
        columns = [
            getattr(pairs, name)[pairs.mention] for name in ["row", "doc", "split", "string"]
        ]
        columns += [pairs.entity, pairs.correct, *pairs.metrics.values()]
        if with_output:
            columns += [pairs.predicted, pairs.score, pairs.features]
        return np.column_stack(columns)

    pairs, mask = random_pairs(list(map(len, masks))), np.concatenate(masks)
    if not with_output:
        pairs = replace(pairs, predicted=np.zeros(0), score=np.zeros(0), features=np.zeros(0))
    kept = pairs.keep(mask)
    np.testing.assert_array_equal(described(kept), described(pairs)[mask])
    assert kept.sizes.tolist() == [sum(row) for row in masks if any(row)]
    assert len(kept) == sum(map(any, masks))


def test_a_stored_feature_that_cannot_be_computed_is_named():
    scorer = load_plus(FORMAT1 / "fitted/scores.safetensors")
    assert scorer.names_[0] in FEATURES and scorer.names_[0] not in PAIRS.metrics
    with pytest.raises(InputError, match=f"needs the feature {scorer.names_[0]},"):
        scorer.score(PAIRS)


def test_a_fitted_scorer_picks_its_features_by_name():
    scorer, every = KBRiskPlus(trees=5).fit(PAIRS, PAIRS), np.arange(len(PAIRS.entity))
    more = with_metric(PAIRS, "edit_distance", "edit")
    more.metrics = dict(reversed(more.metrics.items()))
    x = scorer.inputs(more, every)
    table = FeatureTable(PAIRS, scorer.temperature_)
    expected = np.float32([*(table[name] for name in scorer.names_), PAIRS.predicted])
    np.testing.assert_array_equal(x.T, expected)

    errors, candidates = scorer.trees_["errors"].log_odds(x), scorer.candidate_log_odds(x)
    assert not np.allclose(errors, candidates)
    np.testing.assert_allclose(scorer.log_odds(x), (errors + candidates) / 2)
