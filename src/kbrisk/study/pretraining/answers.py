"""Fitting the weights of the answers of `kbrisk ask`, on top of a blend.

Other linkers stand in for LLMs, good and bad, and so does one that only guesses.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from kbrisk.features.answers import NAME_LEAD
from kbrisk.features.levels import rows_by_level
from kbrisk.features.pairs import Pairs
from kbrisk.risk.audit.answers import CANDIDATE, ENTITY, SPAN, AnswerWeights, Signal, signals
from kbrisk.risk.audit.blend import Blend
from kbrisk.risk.audit.built_in import Baseline, BuiltIn
from kbrisk.risk.audit.contributions import Contributions, Faults
from kbrisk.risk.scorers.audit import AuditScorer
from kbrisk.study.pretraining.outputs import (
    NAMES,
    Output,
    answered_by,
    models_asked,
    with_llm,
    with_opinions,
)
from kbrisk.study.pretraining.ranking_loss import RIDGE, Compared, alike, draw_pairs, fit_ranking

_SHARES = (0.1, 0.3, 1)  # of the links, that the stand-ins for an LLM are asked about
_SHARE_GUESSED = 0.3


class Answered:
    """One linker's links on some corpora, with some answers."""

    def __init__(
        self, linker: str, baseline: Baseline, drawn: np.ndarray, wrong: np.ndarray
    ) -> None:
        """`drawn` is from `draw_pairs`. Candidates are learned from a mask of `wrong` links."""
        pairs = baseline.pairs
        self.linker, self.baseline, self.drawn = linker, baseline, drawn
        self.competing = np.flatnonzero(pairs.competing & wrong[pairs.mention])
        self._levels = [
            (rows, baseline.scale(rows), baseline.circumstances(level, rows))
            for level, rows in rows_by_level(pairs).items()
        ]

    def faults(self, blend: Blend) -> Faults:
        """The links' log-odds without the answers."""
        entity, span = (Contributions(np.zeros(len(self.baseline.pairs)), {}) for _ in range(2))
        for rows, scale, seen in self._levels:
            own = self.baseline.faults(scale, blend.weights(seen))
            entity.put(rows, own.entity.select(rows))
            span.put(rows, own.span.select(rows))
        return Faults(entity, span)


def _guessed(pairs: Pairs, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Like `answered_by`, for one that takes any candidate, or none, at random."""
    lot = np.where(pairs.predicted | pairs.competing, rng.random(len(pairs.entity)), 0)
    best = np.maximum(pairs.over_mention(np.maximum, lot), rng.random(len(pairs))[pairs.mention])
    return np.ones(len(pairs), bool), lot == best


def _settings(output: Output, model: BuiltIn, rng: np.random.Generator) -> Iterator[Pairs]:
    """The output as users would have it who asked different models."""
    pairs, others = output.pairs[NAMES], len(output.others)
    if asked := models_asked(pairs):
        yield from (with_opinions(pairs, range(count), asked) for count in sorted({0, others}))
    if NAME_LEAD in pairs.metrics:  # without candidates or a catalogue, a link has no rivals
        metrics = {name: values for name, values in pairs.metrics.items() if name != NAME_LEAD}
        yield with_opinions(replace(pairs, metrics=metrics), [], ["encoder"])
    if others:
        alone = with_opinions(pairs, [])
        risk = AuditScorer.unfitted(model).score(alone)
        for share in _SHARES:
            yield with_llm(pairs, *answered_by(pairs, int(rng.integers(others))), risk, share)
        yield with_llm(alone, *_guessed(alone, rng), risk, _SHARE_GUESSED)


def answered(output: Output, corpora: list[str], model: BuiltIn) -> Iterator[Answered]:
    """An output's links on some corpora, by a model whose trees saw neither."""
    rng = np.random.default_rng(list(" ".join([output.linker, *corpora]).encode()))
    counted = output.is_named & np.isin(output.corpus, corpora)
    settings = list(_settings(output, model, rng))
    for pairs in settings:
        if len(drawn := draw_pairs(output, pairs, counted, len(settings), rng)):
            wrong = counted & output.on_gold_span & output.wrong
            yield Answered(output.linker, Baseline(model, pairs), drawn, wrong)


def _columns(found: list[Signal], part: str, names: list[str], rows: np.ndarray) -> np.ndarray:
    """(rows, names) the signals that add to one part's log-odds, and 0 for the others."""
    given = {signal.name: signal.values[rows] for signal in found if signal.part == part}
    return np.reshape([given.get(n, np.zeros(len(rows))) for n in names], (len(names), len(rows))).T


def _fit_candidates(
    every: Sequence[Answered], found: Sequence[list[Signal]], names: list[str]
) -> np.ndarray:
    """A logistic regression on top of the trees, with no coefficient below zero."""
    used = [(own, given) for own, given in zip(every, found, strict=True) if len(own.competing)]
    if not used or not names:
        return np.zeros(len(names))
    x = np.vstack([_columns(given, CANDIDATE, names, own.competing) for own, given in used])
    start = np.concatenate([own.baseline.candidates[own.competing] for own, _ in used])
    right = np.concatenate([own.baseline.pairs.correct[own.competing] for own, _ in used])
    weight = alike([own.linker for own, _ in used], [len(own.competing) for own, _ in used])

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = start + x @ coefficients
        value = weight @ (np.logaddexp(0, log_odds) - right * log_odds)
        gradient = (weight * (expit(log_odds) - right)) @ x
        return value + RIDGE * coefficients @ coefficients / 2, gradient + RIDGE * coefficients

    return minimize(loss, np.zeros(len(names)), jac=True, bounds=[(0, None)] * len(names)).x


def fit_answer_weights(every: Sequence[Answered], blend: Blend) -> AnswerWeights:
    """The coefficients that rank best. A signal that no output has gets none."""
    faults = [own.faults(blend) for own in every]
    found = [list(signals(own.baseline.pairs, f)) for own, f in zip(every, faults, strict=True)]
    parts = {signal.name: signal.part for given in found for signal in given}
    of_links = [name for name, part in parts.items() if part != CANDIDATE]
    of_candidates = [name for name, part in parts.items() if part == CANDIDATE]
    compared = [
        Compared(
            own.linker,
            np.c_[entity.total[own.drawn], _columns(given, ENTITY, of_links, own.drawn)],
            np.c_[span.total[own.drawn], _columns(given, SPAN, of_links, own.drawn)],
        )
        for own, given, (entity, span) in zip(every, found, faults, strict=True)
    ]
    coefficients = np.r_[
        fit_ranking(compared, np.zeros(len(of_links))), _fit_candidates(every, found, of_candidates)
    ]
    return AnswerWeights(dict(zip(of_links + of_candidates, coefficients.tolist(), strict=True)))
