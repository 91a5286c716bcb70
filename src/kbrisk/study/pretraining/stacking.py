"""Fitting the blend of the trees and the linker's own signal, by stacking (Wolpert 1992).

The blend learns from the output of trees that saw neither the linker nor the corpus, since that is
what it will get from users.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbrisk.features.levels import ONE_SCORE, rows_by_level
from kbrisk.features.pairs import Pairs
from kbrisk.risk.audit.blend import OFFSETS, TERMS, Blend, term_weights
from kbrisk.risk.audit.built_in import Baseline, BuiltIn
from kbrisk.risk.audit.inputs import OF_NAME
from kbrisk.study.pretraining.outputs import NAMES, Output, with_opinions
from kbrisk.study.pretraining.ranking_loss import Compared, draw_pairs, fit_ranking


class Stacked(NamedTuple):
    """What the blend learns from one linker's links on some corpora, in one setting."""

    compared: Compared  # its coefficients are those of the TERMS
    agreement: float | None  # of its lone scores with the trees, if it has such scores


def _without_names(pairs: Pairs) -> Pairs:
    """The pairs as a user without a knowledge base has them, if the ids are codes."""
    missing = np.full(len(pairs.entity), np.nan, np.float32)
    unnamed = replace(pairs, metrics=pairs.metrics | dict.fromkeys(OF_NAME, missing))
    unnamed.from_prior = np.zeros(len(pairs.entity), bool)
    return unnamed


def _settings(output: Output) -> Iterator[tuple[Pairs, np.ndarray]]:
    """The output as different users would have it, each time with a mask of the links to count."""
    named = output.is_named
    evidence = [
        (p, named if e == NAMES else named & output.has_title) for e, p in output.pairs.items()
    ]
    if "prior" in output.pairs[NAMES].metrics:  # the names come from a catalogue
        evidence.append((_without_names(output.pairs[NAMES]), named))
    for pairs, rows in evidence:
        for opinions in sorted({0, min(1, len(output.others)), len(output.others)}):
            yield with_opinions(pairs, range(opinions)), rows


def stack(output: Output, corpora: list[str], model: BuiltIn) -> Iterator[Stacked]:
    """An output's links on some corpora, by a model whose trees saw neither."""
    rng, settings = np.random.default_rng(0), list(_settings(output))
    for pairs, counted in settings:
        drawn = draw_pairs(
            output, pairs, counted & np.isin(output.corpus, corpora), len(settings), rng
        )
        if not len(drawn):
            continue
        baseline, agreement = Baseline(model, pairs), None
        log_odds = np.zeros((2, len(pairs), 1 + len(TERMS)))
        for level, rows in rows_by_level(pairs).items():
            seen, scale = baseline.circumstances(level, rows), baseline.scale(rows)
            if level == ONE_SCORE:
                agreement = seen.agreement
            for n, coefficients in enumerate([{}, *({term: 1.0} for term in TERMS)]):
                faults = baseline.faults(scale, term_weights(coefficients, seen))
                log_odds[:, rows, n] = [fault.total[rows] for fault in faults]
        log_odds[:, :, 1:] -= log_odds[:, :, :1]
        yield Stacked(Compared(output.linker, *log_odds[:, drawn]), agreement)


def fit_blend(stacked: Sequence[Stacked]) -> Blend:
    """The coefficients that rank best. Without outputs, each is 1 and an offset is 0."""
    is_offset = np.isin(list(TERMS), OFFSETS)
    compared = [own.compared for own in stacked]
    found = fit_ranking(compared, 1.0 - is_offset, np.flatnonzero(is_offset).tolist())
    agreements = [own.agreement for own in stacked if own.agreement is not None]
    # With fewer than two, a lone score is taken as it is, whatever the trees say.
    mean, variance = (np.mean(agreements), np.var(agreements)) if len(agreements) > 1 else (1, 0)
    return Blend(dict(zip(TERMS, found.tolist(), strict=True)), float(mean), float(variance))
