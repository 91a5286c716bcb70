"""An audit's model: a risk scorer with the knowledge base that its features are measured from."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from kbrisk.audit import folders
from kbrisk.datasets.formats import Input
from kbrisk.documents import Document
from kbrisk.features.measure import measurable, pairs_of
from kbrisk.features.pairs import Pairs
from kbrisk.features.registry import FEATURES
from kbrisk.kb.identifiers import Parser, parse_together
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.table import Links, links_of
from kbrisk.risk.audit.built_in import BuiltIn
from kbrisk.risk.audit.inputs import WIKI_METRICS
from kbrisk.risk.scorer import load_scorer
from kbrisk.risk.scorers.audit import AuditScorer

log = logging.getLogger(__name__)

_SLOW = ("topic_sim", "diff_top_topic")  # inferring topics would double the time of an audit


def features_to_fit(kb: KnowledgeBase) -> list[str]:
    """What a fitted model measures: every feature that a reason can be given for."""
    return [name for name in measurable(kb) if FEATURES[name].group and name not in _SLOW]


@dataclass
class Model:
    """A risk model. `fit` makes one for a linker, and `load_model` opens a stored one."""

    kb: KnowledgeBase
    scorer: AuditScorer = field(repr=False)
    features: list[str] = field(repr=False)  # those that are measured from the evidence
    candidates: int = 4  # of the linker's, per link
    prior_candidates: int = 3
    # A study's model also has a linker's file, and the settings that find its candidates.
    linker: Path | None = None
    preparation: dict[str, Any] | None = field(default=None, repr=False)

    parse: ClassVar[Parser] = parse_together

    @classmethod
    def built_in(cls, kb: KnowledgeBase, built_in: BuiltIn | None = None) -> Self:
        """The model for a linker without labels."""
        names = [n for n in measurable(kb) if n in WIKI_METRICS or not FEATURES[n].rule_group]
        return cls(kb, AuditScorer.unfitted(built_in), names)

    def links(self, documents: Sequence[Document], others: Sequence[Input] = ()) -> Links:
        """The documents' links with as many candidates as this model takes, and second opinions."""
        counts, parse = (self.candidates, self.prior_candidates), type(self).parse
        links = links_of(self.kb, documents, *counts, others, parse=parse)
        if not self.kb.has and links.names.count(None) > len(links.names) / 2:
            if not (self.scorer.is_fitted or others or np.isfinite(links.score).any()):
                log.warning("Without names or scores, the order may be no better than chance.")
            log.warning(
                "These ids are codes, so the entities' names are unknown. Names rank better: build "
                "a --kb with kbrisk kb, from a catalogue or with --wikidata."
            )
        for other in links.opinions:
            log.info(other.summary())
        for answers in links.answers:
            log.info(answers.summary())
        return links

    def pairs(self, links: Links) -> Pairs:
        """The links' features, as the scorer needs them."""
        return pairs_of(links, self.features)

    def save(self, folder: Path) -> None:
        """Store the model. An older one in `folder` is replaced only once this one is whole."""
        settings = {
            "features": self.features,
            "candidates": self.candidates,
            "prior_candidates": self.prior_candidates,
            "preparation": self.preparation,
        }
        with folders.writing(folder, self.kb, settings) as new:
            self.scorer.save(new / folders.SCORER)
            if self.linker:
                shutil.copyfile(self.linker, new / folders.LINKER)

    @classmethod
    def load(cls, folder: Path, kb: Path | None = None) -> Self:
        """Open a stored model. `kb` is needed only if its knowledge base has moved."""
        stored, knowledge_base, linker = folders.read(folder, kb)
        scorer = load_scorer(folder / folders.SCORER)
        assert isinstance(scorer, AuditScorer)
        counts = stored["candidates"], stored["prior_candidates"]
        return cls(
            knowledge_base, scorer, stored["features"], *counts, linker, stored["preparation"]
        )
