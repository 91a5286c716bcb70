"""The workflow's steps that make the built-in model, and those that are judged in its place."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from kbrisk.io.store import load_state, save_state, with_records
from kbrisk.progress import progress
from kbrisk.risk.audit.answers import AnswerWeights
from kbrisk.risk.audit.blend import Blend
from kbrisk.risk.audit.built_in import BuiltIn
from kbrisk.study.pretraining.answers import Answered, answered, fit_answer_weights
from kbrisk.study.pretraining.outputs import Output, load_outputs
from kbrisk.study.pretraining.stacking import Stacked, fit_blend, stack
from kbrisk.study.pretraining.trees import train_trees


def without(models: Path, linker: str) -> Path:
    """The file of the model that saw neither a linker nor the corpora that it is judged on."""
    return models / f"without_{linker}.safetensors"


class _Trainer:
    """Trains each set of trees once, as many of the models share theirs."""

    def __init__(self, outputs: list[Output], learn: dict[str, bool | str]) -> None:
        self._outputs = [output for output in outputs if learn[output.family] is True]
        self.linkers = {output.linker for output in self._outputs}
        self.corpora = {corpus for output in self._outputs for corpus in output.corpus}
        self._trees = cache(lambda linker, corpora: train_trees(self._outputs, linker, corpora))

    def model(
        self, linker: str | None, corpora: set[str], blend: Blend, answers: AnswerWeights
    ) -> BuiltIn:
        """A model whose trees saw neither that linker nor those corpora."""
        left_out = linker if linker in self.linkers else None, frozenset(corpora & self.corpora)
        entity, span, candidate = self._trees(*left_out)
        return BuiltIn(entity, span, candidate, blend, answers)


class _Fold(NamedTuple):
    """What the weights learn from one linker's links on some corpora."""

    linker: str
    corpora: list[str]
    stacked: list[Stacked]
    answered: list[Answered]


def _fit_weights(folds: Sequence[_Fold]) -> tuple[Blend, AnswerWeights]:
    blend = fit_blend([own for fold in folds for own in fold.stacked])
    return blend, fit_answer_weights([own for fold in folds for own in fold.answered], blend)


def _folds(output: Output, trainer: _Trainer, judged: set[str]) -> Iterator[_Fold]:
    """An output's corpora in two folds, each by trees that saw only other linkers and corpora.

    Nor have they seen a corpus that models are `judged` on, which would reach those by the weights.
    """
    corpora = sorted(set(output.corpus))
    for fold in filter(None, [corpora] if output.is_test else [corpora[::2], corpora[1::2]]):
        left_out = judged | set(fold)
        if left_out >= trainer.corpora:  # nothing would be left to learn from
            left_out = judged
        model = trainer.model(output.linker, left_out, *_fit_weights([]))
        stacked, with_answers = stack(output, fold, model), answered(output, fold, model)
        yield _Fold(output.linker, fold, list(stacked), list(with_answers))


def train_held_out_models(
    outputs: Path, learn: dict[str, bool | str], out: Path, weights: Path
) -> None:
    """Fill a folder with a model for each linker, and store the weights that all outputs give.

    `learn` says by family whether the trees and the weights learn from it, or only the "blend".
    """
    every = load_outputs(outputs)
    trainer = _Trainer(every, learn)
    test_corpora = {corpus for output in every if output.is_test for corpus in output.corpus}
    # A linker whose family has no test corpus is judged on all that it has.
    tested = {output.family for output in every if output.is_test}
    untested = [output for output in every if output.family not in tested]
    judged = test_corpora.union(*(output.corpus for output in untested if tested))

    teaching = [output for output in every if learn[output.family]]
    folds = [f for output in progress(teaching, "outputs") for f in _folds(output, trainer, judged)]
    blend, answers = _fit_weights(folds)
    save_state(weights, "weights", {"blend": blend, "answers": answers})

    for linker in progress(sorted({output.linker for output in every}), "models"):
        corpora = test_corpora.union(*(o.corpus for o in untested if o.linker == linker))
        others = [f for f in folds if f.linker != linker and corpora.isdisjoint(f.corpora)]
        trainer.model(linker, corpora, *_fit_weights(others)).save(without(out, linker))


def train_built_in_model(
    outputs: Path, weights: Path, learn: dict[str, bool | str], out: Path
) -> None:
    """Train the model that ships, on all that may be learned from."""
    fitted = with_records(load_state(weights, "weights"))
    trainer = _Trainer(load_outputs(outputs), learn)
    trainer.model(None, set(), fitted["blend"], fitted["answers"]).save(out)
