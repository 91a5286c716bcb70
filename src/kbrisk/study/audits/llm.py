"""What a language model's answers on the riskiest links add to the audit of one linker."""

from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.ask.cache import open_cache
from kbrisk.ask.chat import Chat
from kbrisk.ask.choices import PARALLEL, TIMEOUT
from kbrisk.ask.llm import Answers, ask_llm, riskiest
from kbrisk.ask.questions import Candidate, Doubt
from kbrisk.audit.model import Model
from kbrisk.auroc import auroc
from kbrisk.datasets.formats import read_input
from kbrisk.io.csv_output import write_table
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.opinion_files import opinion_record
from kbrisk.links.outcomes import is_settled, is_wrong
from kbrisk.links.verdicts import Verdicts, own_verdicts
from kbrisk.risk.audit.built_in import BuiltIn
from kbrisk.study.evaluation.bootstrap import auroc_draws, document_weights
from kbrisk.study.pretraining.models import without
from kbrisk.study.pretraining.outputs import pooled_output

_DRAWS = 2000


def _accuracy(answers: Answers, verdicts: Verdicts) -> dict[str, float]:
    """On the answered links that have gold: the share that it, the linker and a guess get right."""
    found = []
    for row in filter(is_settled(verdicts.outcome).item, answers.chosen):
        options = answers.questions[row].options
        offered = [option for option in options if isinstance(option, Candidate)]
        is_gold = verdicts.is_gold(np.full(len(offered), row), [own.key for own in offered])
        right = [own for own, gold in zip(offered, is_gold, strict=True) if gold]
        chosen = answers.chosen[row]
        is_right = chosen in right if right else chosen is Doubt.NOT_LISTED
        is_linked_right = not is_wrong(verdicts.outcome[row])
        found.append((is_right, is_linked_right, max(len(right), 1) / len(options)))
    names = "accuracy", "linker_accuracy", "chance_accuracy"
    return dict(zip(names, np.reshape(found, (-1, 3)).mean(0), strict=True))


def _gain(wrong: np.ndarray, doc: np.ndarray, before: np.ndarray, after: np.ndarray) -> dict:
    """How well the two risks rank the errors. All arrays are (links,)."""
    documents, doc = np.unique(doc, return_inverse=True)
    weights = document_weights("llm", len(documents), _DRAWS)
    old, new = (auroc_draws(risk[None], wrong, doc, weights) for risk in (before, after))
    low, high = np.nanquantile(new - old, [0.025, 0.975])
    tenth = max(len(wrong) // 10, 1)
    return {
        "links": len(wrong),
        "errors": wrong.sum(),
        "auroc_before": auroc(wrong, before),
        "auroc_after": auroc(wrong, after),
        "gain_low": low,
        "gain_high": high,
        "precision_before": wrong[np.argsort(-before, kind="stable")[:tenth]].mean(),
        "precision_after": wrong[np.argsort(-after, kind="stable")[:tenth]].mean(),
    }


def measure_llm_gain(
    outputs: list[Path],
    base: list[Path],
    models: Path,
    linker: str,
    llms: list[dict[str, str]],
    top: list[int],
    cache: str | None,
    study: str,
    out: Path,
) -> None:
    """Write a row for each language model and each number of links asked.

    `base` is the knowledge base, if there is one. The links are ranked, before and after, by the
    model in `models` that never saw the linker.
    """
    read, _ = pooled_output(linker, {path.name: path for path in outputs})
    kb = KnowledgeBase.open(base[0]) if base else KnowledgeBase.empty()
    model = Model.built_in(kb, BuiltIn.load(without(models, linker)))
    links = model.links(read.documents)
    before, verdicts = model.scorer.assess(model.pairs(links)).risk, own_verdicts(links, linker)
    counted = is_settled(verdicts.outcome)
    wrong, doc = is_wrong(verdicts.outcome)[counted], links.doc[counted]
    rows: list[dict[str, Any]] = []
    for llm in llms:
        for most in top:
            chat = Chat(llm["model"], llm["base_url"], TIMEOUT, PARALLEL)
            with open_cache(cache) as kept:
                answers = ask_llm(chat, links, riskiest(links, before, most), kept)
            author, opinions = answers.opinion()
            opinion = read_input([opinion_record(author, own) for own in opinions])
            after = model.scorer.assess(model.pairs(model.links(read.documents, [opinion]))).risk
            counts = {
                "asked": len(answers.questions),
                "requests": len({question.prompt for question in answers.questions.values()}),
                "usable": len(answers.chosen),
            }
            gain = _gain(wrong, doc, before[counted], after[counted])
            about = {"linker": linker, "llm": llm["model"]}
            rows.append(about | counts | _accuracy(answers, verdicts) | gain)
    write_table(rows, study, out)
