"""A data set's gold entities. Only evaluation reads this record."""

from dataclasses import dataclass

import numpy as np

from kbrisk.documents import TEST
from kbrisk.io.store import Record


@dataclass
class Labels(Record, kind="Labels"):
    """One entry for every mention, with or without candidates."""

    doc: list[str]
    split: np.ndarray  # positions in SPLITS
    start: np.ndarray
    end: np.ndarray
    mention: list[str]
    gold: list[str]
    gold_slot: np.ndarray  # the gold's position among the candidates; -1 if none is right
    gold_prior: np.ndarray
    gold_links: np.ndarray  # links to the gold entity in the knowledge base
    gold_has_page: np.ndarray
    row: np.ndarray  # the mentions that have candidates, as in the workload
    source_split: np.ndarray | None = None  # of a fold: `split` in the source that it copies

    @property
    def test_rows(self) -> np.ndarray:
        """The test mentions that have candidates: those that risk analysis ranks."""
        return self.row[self.split[self.row] == TEST]

    @property
    def has_evidence(self) -> np.ndarray:
        """Whether the knowledge base holds the gold entity's page, or a link to it."""
        return (self.gold_links > 0) | self.gold_has_page

    def doc_numbers(self, split: int = TEST) -> np.ndarray:
        """Each mention's document, numbered from 0 within the split; -1 outside it."""
        numbers = np.full(len(self.doc), -1)
        inside = self.split == split
        numbers[inside] = np.unique(np.array(self.doc)[inside], return_inverse=True)[1]
        return numbers
