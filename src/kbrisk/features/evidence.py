"""Knowledge-base evidence (section 4.1) for mentions and candidates."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, get_args

import numpy as np
from scipy import sparse

from kbrisk.documents import Document, Mention
from kbrisk.errors import InputError
from kbrisk.features.registry import ALWAYS, Feature, Group, Idea, feature
from kbrisk.kb.identifiers import Identifier, Parser, parse_together
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.kb.topics import Topics
from kbrisk.kb.windows import Vocabulary, in_batches
from kbrisk.progress import progress

PAPERS_GROUPS = ("kb", "emb", "edit", "rep")  # of metrics
_FAINT = 0.02  # TF-IDF weights below this barely move a cosine, and are most of the memory
_OPENING = 300  # tokens


def _bags(rows: list[np.ndarray], width: int) -> sparse.csr_array:
    """Counts of each row's columns, ignoring negative ones."""
    columns = np.concatenate([np.zeros(0, np.int32), *rows], dtype=np.int32)
    kept = columns >= 0
    offsets = np.r_[0, np.cumsum(kept)][np.cumsum([0, *map(len, rows)])]
    ones = np.ones(offsets[-1], np.float32)
    # Transposing twice sorts the columns, in linear time.
    bags = sparse.csr_array((ones, columns[kept], offsets), (len(rows), width)).tocsc().tocsr()
    bags.sum_duplicates()
    return bags


def _above(matrix: sparse.csr_array, threshold: float) -> sparse.csr_array:
    """A copy without the values at or below a threshold."""
    matrix = matrix.copy()
    matrix.data[matrix.data <= threshold] = 0
    matrix.eliminate_zeros()
    return matrix.copy()  # frees the room of what was dropped


@dataclass
class Evidence:
    """What a metric may look at: some mentions, their candidates, and the knowledge base.

    A pair is a mention with one of its candidates. Everything is computed on first use. In the
    shapes, "words" is the size of the vocabulary and "dimensions" that of a word vector.
    """

    kb: KnowledgeBase
    documents: Sequence[Document]
    row: np.ndarray  # (mentions,) each one's position among all the documents' mentions
    titles: list[str]  # all the candidates, as the knowledge base's keys
    mention: np.ndarray  # (pairs,) index into the mentions, in ascending order
    entity: np.ndarray  # (pairs,) index into the titles
    prior: np.ndarray  # (pairs,) p(e|m)
    keyword_threshold: float = 0.1  # the TF-IDF weight above which a word is a keyword
    top_topics: int = 10  # how many topics topic_sim compares
    moved: dict[str, str] = field(default_factory=dict)  # for old titles, their pages' present ones
    parse: Parser = parse_together
    stated_names: list[str | None] | None = None  # the titles', if a linker's file gives some
    shared: dict[Any, Any] = field(default_factory=dict, repr=False)  # see `registry.shared`

    @cached_property
    def mentions(self) -> list[tuple[int, Mention]]:
        """Each mention, after the index of its document."""
        every = [(doc, m) for doc, document in enumerate(self.documents) for m in document.mentions]
        return [every[row] for row in self.row]

    @cached_property
    def doc(self) -> np.ndarray:
        """(mentions,) index into the documents."""
        return np.array([doc for doc, _ in self.mentions], np.int64)

    @cached_property
    def strings(self) -> list[str]:
        """Each mention's text."""
        return [self.documents[doc].string(mention) for doc, mention in self.mentions]

    @cached_property
    def distinct_strings(self) -> tuple[list[str], np.ndarray]:
        """The mentions' distinct texts, and (mentions,) each one's index into them."""
        numbers: dict[str, int] = {}
        index = [numbers.setdefault(string, len(numbers)) for string in self.strings]
        return list(numbers), np.array(index, np.int64)

    @cached_property
    def ids(self) -> np.ndarray:
        """(titles,) ids in the knowledge base; -1 for a title that it lacks."""
        return self.kb.ids([self.moved.get(title, title) for title in self.titles])

    @cached_property
    def entity_names(self) -> list[str]:
        """(titles,) what each entity is called. In Wikipedia, that is its title."""
        return self.kb.names(self.titles)

    @cached_property
    def parsed_titles(self) -> list[Identifier]:
        """(titles,) what kind of id each key is."""
        return self.parse(self.titles)

    @cached_property
    def readable_names(self) -> list[str | None]:
        """(titles,) likewise, but None for an unknown entity whose id is a mere code."""
        if self.stated_names:
            return self.stated_names
        return self.kb.readable_names(self.titles, self.parsed_titles, self.kb.knows(self.titles))

    @property
    def vocabulary(self) -> Vocabulary:
        """The words that contexts and entities are compared by."""
        return self.kb.vocabulary

    @property
    def lda(self) -> Topics:
        """The topic model (section 4.1.2)."""
        return self.kb.topics

    @cached_property
    def _tokens(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each document, its tokens' offsets and their columns in the vocabulary."""
        column = {word: index for index, word in enumerate(self.vocabulary.words)}
        language, tokens = self.kb.language, []
        column_of = cache(lambda word: column.get(language.token(word), -1))
        for document in self.documents:
            starts, words = language.located_words(document.text)
            columns = np.fromiter(map(column_of, words), np.int32, len(words))
            tokens.append((np.array(starts, np.int64), columns))
        return tokens

    @cached_property
    def contexts(self) -> sparse.csr_array:
        """(mentions, words) counts in the window around each mention."""
        reach, windows = self.vocabulary.window // 2, []
        for doc, mention in self.mentions:
            starts, columns = self._tokens[doc]
            bounds = mention.context or (0, len(self.documents[doc].text))
            low, high, first, last = starts.searchsorted([*bounds, mention.start, mention.end])
            windows.append(columns[max(low, first - reach) : min(high, last + reach)])
        return _bags(windows, len(self.vocabulary.words))

    @cached_property
    def document_words(self) -> sparse.csr_array:
        """(documents, words) counts in each whole document."""
        return _bags([columns for _, columns in self._tokens], len(self.vocabulary.words))

    @cached_property
    def openings(self) -> sparse.csr_array:
        """(titles, words) TF-IDF of the beginning of each title's own page."""
        corpus, vocabulary = self.kb.corpus, self.vocabulary
        # The spare last element maps a rare word, whose token is -1, to no column.
        column = np.full(vocabulary.catalogue_size + 1, -1, np.int32)
        column[vocabulary.ids] = np.arange(len(vocabulary.ids))
        lengths = np.minimum(corpus.page_lengths(self.ids), _OPENING)
        spans = zip(corpus.pages[self.ids, 0], lengths, strict=True)
        rows = [column[corpus.tokens[start : start + length]] for start, length in spans]
        return vocabulary.tf_idf(_bags(rows, len(vocabulary.ids)))

    def _window_counts(self, purpose: str) -> Iterator[sparse.csr_array]:
        """(titles, words) counts around each title's links, in batches, to spare memory."""
        for batch in progress(in_batches(self.kb.corpus, self.ids), purpose):
            yield self.vocabulary.count(self.kb.corpus, self.ids[batch])

    @cached_property
    def tf_idf(self) -> sparse.csr_array:
        """(titles, words) TF-IDF of the windows around each title's links, less faint words."""
        floor = min(_FAINT, self.keyword_threshold)
        weights = map(self.vocabulary.tf_idf, self._window_counts("keywords"))
        return sparse.vstack([_above(batch, floor) for batch in weights], format="csr")

    @cached_property
    def keywords(self) -> sparse.csr_array:
        """(titles, words) K_e of section 4.1.3, with the weights."""
        return _above(self.tf_idf, self.keyword_threshold)

    @cached_property
    def entity_topics(self) -> np.ndarray:
        """(titles, topics) distributions; all zeros for a title that nothing links to."""
        return np.vstack([self.lda.infer(counts) for counts in self._window_counts("topics")])

    @cached_property
    def context_topics(self) -> np.ndarray:
        """(mentions, topics) distributions; all zeros for a context without known words."""
        return self.lda.infer(self.contexts.sign())

    @cached_property
    def title_vectors(self) -> np.ndarray:
        """(titles, dimensions) the mean vector of each title's words."""
        return self.kb.word_vectors.mean(self.entity_names)

    @cached_property
    def mention_vectors(self) -> np.ndarray:
        """(mentions, dimensions) the mean vector of each mention's words."""
        strings, string = self.distinct_strings
        return self.kb.word_vectors.mean(strings)[string]

    @cached_property
    def context_vectors(self) -> np.ndarray:
        """(mentions, dimensions) the mean vector of the words that `contexts` counts."""
        words = self.kb.word_vectors
        total = self.contexts @ words.vectors[words.rows(self.vocabulary.words)]
        return total / np.maximum(self.contexts.sum(axis=1), 1)[:, None]

    def lower(self, text: str) -> str:
        """Text in lower case, and otherwise spelt as the knowledge base spells its tokens."""
        return " ".join(map(self.kb.language.token, text.split(" ")))

    @cached_property
    def names(self) -> tuple[list[str], list[str], np.ndarray]:
        """Distinct pairs' mentions and titles in lower case, and each pair's index into them."""
        strings, string = self.distinct_strings
        size = max(len(self.titles), 1)
        codes, position = np.unique(string[self.mention] * size + self.entity, return_inverse=True)
        lower_strings = list(map(self.lower, strings))
        lower_titles = list(map(self.lower, self.entity_names))
        return (
            [lower_strings[index] for index in codes // size],
            [lower_titles[index] for index in codes % size],
            position,
        )

    def cross_links(self) -> sparse.csr_array:
        """(titles, titles) L_e of section 4.1.4: whether either page links to the other."""
        if "links" not in self.kb.has:
            return sparse.csr_array((len(self.titles), len(self.titles)), dtype=np.float32)
        known = np.flatnonzero(self.ids >= 0)
        # Two old titles can lead to one entity, so the mapping is a matrix.
        title_of_id = sparse.csr_array(
            (np.ones(len(known), np.float32), (self.ids[known], known)),
            shape=(len(self.kb.corpus.pages), len(self.titles)),
        )
        rows = [self.kb.corpus.cross_links(id) for id in progress(self.ids, "cross-links")]
        return _bags(rows, title_of_id.shape[0]) @ title_of_id


def metric(
    group: str,
    *,
    subject: Group | None = None,
    idea: Idea | None = None,
    needs: Collection[str] = (),
) -> Callable[[Callable[[Evidence], np.ndarray]], Feature]:
    """Register a function from evidence to one finite number per pair, under its own name.

    Args:
        group: Decides which rules may use it. "kb", "emb" and "edit" are the paper's, "string" is
            LearnRisk's, and "extra" is for none of them.
        subject: Its feature group. With one, it is an input of kbrisk_plus and of fitted audits.
        idea: The setting of kbrisk_plus that switches it on, if it is not always used.
        needs: What the knowledge base must have for it to be computed.
    """
    if subject not in (None, *get_args(Group)):
        raise InputError(f"A metric's subject is one of {get_args(Group)}, not {subject!r}.")
    if idea not in (None, *get_args(Idea)):
        raise InputError(f"A metric's idea is one of {get_args(Idea)}, not {idea!r}.")
    if idea and not subject:
        raise InputError(f"A metric of the idea {idea!r} needs a subject too.")
    return feature(
        subject,
        from_evidence=True,
        needs=needs,
        rule_group=group,
        idea=idea or (ALWAYS if subject or group in PAPERS_GROUPS else None),
        has_gap=subject != "string",  # that is the same for all of a mention's candidates
    )
