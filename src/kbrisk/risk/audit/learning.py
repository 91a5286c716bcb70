"""Learning from checked links, to correct a model's log-odds of links and of their candidates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kbrisk.documents import TEST
from kbrisk.features.table import Column, FeatureTable, column
from kbrisk.io.store import Record, stored
from kbrisk.risk.audit.contributions import Contributions
from kbrisk.risk.audit.inputs import residual_features
from kbrisk.risk.audit.residual import Examples, Residual, link_hashes, varying

_FOLDS = 5
# What is learned mostly above this quantile of risk holds only in part for the other links.
_RISKIEST, _FROM_RISKIEST = 0.85, 0.5
_NEVER = -8  # log-odds


class LogOdds(NamedTuple):
    """A model's output for some pairs."""

    links: Contributions  # that each link is wrong
    candidates: np.ndarray  # (pairs,) that each is right if its link is wrong; -inf for never

    def by_batch(self, table: FeatureTable) -> Iterator[tuple[FeatureTable, "LogOdds"]]:
        """Each of the batches of these pairs' table, with its part of the log-odds."""
        for run, batch in table.batches():
            yield batch, LogOdds(self.links.select(run), self.candidates[table.pairs.pairs_in(run)])


def _of_links(table: FeatureTable, start: LogOdds, names: list[str], rows: np.ndarray) -> Examples:
    x = table.matrix(names, table.pairs.choice[rows])
    return Examples(start.links.select(rows), x, link_hashes(table.pairs, rows))


def _of_candidates(
    table: FeatureTable, start: LogOdds, names: list[str], which: np.ndarray
) -> Examples:
    log_odds = Contributions(np.zeros(len(which)), {"start": start.candidates[which]})
    return Examples(log_odds, table.matrix(names, which), np.zeros((len(which), 0), int))


def _fit(examples: Examples, columns: list[Column], labels: np.ndarray, seed: int) -> Residual:
    used = varying(examples.x)
    examples = examples._replace(x=examples.x[:, used])
    return Residual.fit(examples, [columns[n] for n in used], labels, seed)


def random_order(group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffle groups that are numbered from 0, and give each element its group's new place."""
    return rng.permutation(group.max() + 1)[group]


class Learner:
    """Fits residual models on the checked links of some pairs: those outside the test split."""

    def __init__(
        self,
        table: FeatureTable,
        start: LogOdds,
        rows: np.ndarray,
        seed: int = 0,
        more: Sequence[Column] = (),
    ) -> None:
        """Only the links in `rows` count. `more` are features of links beyond the usual ones."""
        pairs = table.pairs
        self.rows = rows[pairs.split[rows] != TEST]
        self.wrong = pairs.wrong[self.rows]
        self._table, self._start, self._seed = table, start, seed
        of_links, self._candidate_features = residual_features(table)
        self._link_columns = [*map(column, of_links), *more]
        self._link_features = [own.name for own in self._link_columns]
        self._examples = _of_links(table, start, self._link_features, self.rows)
        self._riskiest = np.quantile(start.links.total, _RISKIEST)

    def fit_links(self, among: np.ndarray) -> Residual:
        """The residual of the links' log-odds, from a mask of the checked links."""
        examples = self._examples.select(among)
        residual = _fit(examples, self._link_columns, self.wrong[among], self._seed)
        if among.any() and np.median(examples.start.total) > self._riskiest:
            residual.strength = _FROM_RISKIEST
        return residual

    def fit_candidates(self) -> Residual:
        """The residual of the candidates' log-odds, from the wrong links."""
        pairs, names = self._table.pairs, self._candidate_features
        which = np.flatnonzero(pairs.competing & np.isin(pairs.mention, self.rows[self.wrong]))
        examples = _of_candidates(self._table, self._start, names, which)
        return _fit(examples, list(map(column, names)), pairs.correct[which], self._seed)

    def cross_validated(self, group: np.ndarray) -> np.ndarray:
        """The checked links' log-odds, each by a residual that saw no label of its `group`."""
        fold = random_order(group, np.random.default_rng(self._seed)) % _FOLDS
        log_odds = np.zeros(len(self.rows))
        for number in np.unique(fold):
            residual, held_out = (
                self.fit_links(fold != number),
                self._examples.select(fold == number),
            )
            x = held_out.x[:, [self._link_features.index(name) for name in residual.features]]
            log_odds[fold == number] = residual.apply(held_out._replace(x=x)).total
        return log_odds


def floored(log_odds: LogOdds, competing: np.ndarray) -> LogOdds:
    """A start from which every competing candidate can still rise."""
    floor = np.where(competing, _NEVER, -np.inf)
    return log_odds._replace(candidates=np.maximum(log_odds.candidates, floor))


@dataclass
class Residuals(Record, kind="Residuals"):
    """What some checked links add to a model's log-odds."""

    links: Residual = stored("links")
    candidates: Residual = stored("candidates")

    @classmethod
    def fit(cls, learner: Learner) -> Self:
        """Learn from all the checked links."""
        return cls(learner.fit_links(np.ones(len(learner.rows), bool)), learner.fit_candidates())

    def apply(self, table: FeatureTable, start: LogOdds) -> LogOdds:
        """The corrected log-odds of all the table's pairs."""
        links, candidates = [], []
        for batch, own in start.by_batch(table):
            log_odds, competing = own.candidates.copy(), np.flatnonzero(batch.pairs.competing)
            examples = _of_candidates(batch, own, self.candidates.features, competing)
            log_odds[competing] = self.candidates.log_odds(examples)
            candidates.append(log_odds)
            links.append(corrected_links(self.links, batch, own))
        return LogOdds(Contributions.joined(links), np.concatenate(candidates))


def corrected_links(residual: Residual, table: FeatureTable, start: LogOdds) -> Contributions:
    """The log-odds of all the table's links, with a residual added."""
    examples = (
        _of_links(batch, own, residual.features, np.arange(len(batch.pairs)))
        for batch, own in start.by_batch(table)
    )
    return Contributions.joined(list(map(residual.apply, examples)))
