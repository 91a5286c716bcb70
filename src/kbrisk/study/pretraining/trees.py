"""Training the built-in model's trees.

Each link is shown several times, as different users would have it: with and without Wikipedia, and
with no second opinion, one, or several. Names and Wikidata ids are sometimes hidden.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from kbrisk.errors import InputError
from kbrisk.features.table import FeatureTable, column
from kbrisk.risk.audit.inputs import CANDIDATE_FEATURES, LINK_FEATURES, OF_NAME, SPAN_FEATURES
from kbrisk.risk.trees import Trees
from kbrisk.study.pretraining.outputs import NAMES, Output, with_opinions

_MOST_LINKS = 7000  # of one output, so that no linker outweighs the rest
# The share of the rows that lose the features whose names hold one of these.
_HIDDEN = {("wikidata_number",): 0.3, OF_NAME: 0.1}
_SHARED = {"num_leaves": 12, "min_data_in_leaf": 100, "feature_fraction": 0.4, "lambda_l2": 20}
_ENTITY = _SHARED | {"num_iterations": 180, "learning_rate": 0.07}
_SPAN = _CANDIDATE = _SHARED | {"num_iterations": 80, "learning_rate": 0.12}


class _Examples:
    """Rows of features and their labels, gathered from many outputs."""

    def __init__(self, names: Sequence[str], needed: str = "") -> None:
        """`needed` names the positive examples, if the model cannot do without any."""
        self._names, self._needed = names, needed
        self._x: list[np.ndarray] = []
        self._labels: list[np.ndarray] = []

    def add(self, x: np.ndarray, labels: np.ndarray) -> None:
        self._x.append(x)
        self._labels.append(labels)

    def fit(self, settings: dict[str, Any], rng: np.random.Generator, sign: int = 1) -> Trees:
        """With a `sign` of -1, the features' directions are reversed: the label is "right"."""
        if self._needed and not any(labels.any() for labels in self._labels):
            raise InputError(
                f"The outputs that a model may learn from have no {self._needed}. Add linkers or "
                "corpora to built_in.families."
            )
        x, labels = np.vstack(self._x), np.concatenate(self._labels)
        for parts, share in _HIDDEN.items():
            hidden = np.array([any(part in name for part in parts) for name in self._names])
            x[np.ix_(rng.random(len(x)) < share, hidden)] = np.nan
        given = np.flatnonzero(~np.isnan(x).all(0)).tolist()
        columns = [column(self._names[n]) for n in given]
        columns = [own._replace(direction=sign * own.direction) for own in columns]
        return Trees.fit(x[:, given], labels, columns, **settings)


def _sets_of_opinions(linkers: list[int], rng: np.random.Generator) -> Iterator[list[list[int]]]:
    """Lists of sets of other linkers. A link is shown with one set of each list."""
    yield [[]]
    if linkers:
        yield [[number] for number in linkers]
    if len(linkers) > 1:
        yield [rng.permutation(linkers)[:size].tolist() for size in range(2, len(linkers) + 1)]


def train_trees(
    outputs: Sequence[Output], linker: str | None = None, corpora: Collection[str] = ()
) -> tuple[Trees, Trees, Trees]:
    """Trees for entities, spans and candidates that saw neither that linker nor those corpora."""
    rng = np.random.default_rng(0)
    entity, span = _Examples(LINK_FEATURES, "wrong link"), _Examples(SPAN_FEATURES)
    candidate = _Examples(CANDIDATE_FEATURES, "wrong link whose right entity is a candidate")
    for output in outputs:
        usable = output.is_named & ~np.isin(output.corpus, list(corpora))
        usable &= rng.random(len(usable)) < _MOST_LINKS / max(usable.sum(), 1)
        if output.linker == linker or not usable.any():
            continue
        others = [n for n, name in enumerate(output.others) if name != linker]
        for evidence, pairs in output.pairs.items():
            shown = usable if evidence == NAMES else usable & output.has_title
            for sets in _sets_of_opinions(others, rng):
                which = rng.integers(len(sets), size=len(pairs))
                for number, chosen in enumerate(sets):
                    table, rows = (
                        FeatureTable(with_opinions(pairs, chosen)),
                        shown & (which == number),
                    )
                    own, on_span = table.pairs, rows & output.on_gold_span
                    entity.add(
                        table.matrix(LINK_FEATURES, own.choice[on_span]), output.wrong[on_span]
                    )
                    if not chosen:
                        of_span = on_span | (rows & output.bad_span)
                        span.add(
                            table.matrix(SPAN_FEATURES, own.choice[of_span]),
                            output.bad_span[of_span],
                        )
                    competing = np.flatnonzero(
                        own.competing & (on_span & output.wrong)[own.mention]
                    )
                    candidate.add(
                        table.matrix(CANDIDATE_FEATURES, competing), own.correct[competing]
                    )
    return entity.fit(_ENTITY, rng), span.fit(_SPAN, rng), candidate.fit(_CANDIDATE, rng, sign=-1)
