"""Which features the audit's models learn from. A stored model names those that it uses."""

from typing import get_args

from kbrisk.features.answers import TO_LEARN_FROM
from kbrisk.features.registry import Idea
from kbrisk.features.table import GAP, OVER_DISPUTED, OVER_LINK, OVER_PRIOR, FeatureTable

# None of these depends on the scale of a score, or on another document.
OF_NAME = (
    *("name_similarity", "name_jaro_winkler", "mention_words_in_name", "name_words_in_mention"),
    *("same_last_word", "acronym_of_name", "name_qualified", "name_adds_number"),
    *("name_word_count", "name_capitalised", "name_words_present", "name_words_absent"),
    "name_continues",
)
_OF_MENTION = (
    *("mention_word_count", "effective_length", "lower_case", "all_capitals", "has_digit"),
    *("common_word", "starts_sentence", "capital_before", "capital_after", "inside_word"),
    *("odd_boundary", "word_occurrences", "marked_share"),
)
_OF_REPEATS = ("repeats_agreeing", "longer_mentions_agreeing", "other_mentions_agreeing")
_OF_WIKI = ("known_prior", "relative_log_links", "log_coherence", "known_opening_cosine")
_OF_PAIR = (
    *(*OF_NAME, *_OF_MENTION, *_OF_REPEATS, *_OF_WIKI, "wikidata_number"),
    *("log_anchor_links", "log_anchor_count", "document_coverage", "relative_coherence"),
)
_OF_OPINIONS = (
    *("agreeing_share", "agreeing_linkers", "agreeing_among_linked", "agreeing_confidence"),
    *("disputing_share", "disputing_linkers", "disputing_confidence", "abstaining_share"),
    *("overlap_same_share", "overlap_other_share", "unmarked_share"),
)
_COMPARED = (
    *("name_similarity", "mention_words_in_name", "name_words_absent", "wikidata_number"),
    *("longer_mentions_agreeing", "other_mentions_agreeing", "vote_share", *_OF_WIKI),
)

LINK_FEATURES = (
    *(*_OF_PAIR, *_OF_OPINIONS),
    *("linker_place", "document_name_similarity", "document_wikidata_number"),
    *(name + OVER_PRIOR for name in _OF_WIKI),
    *(name + OVER_DISPUTED for name in _COMPARED),
)
# Trees learn little from other linkers' spans that their plain vote does not say better.
SPAN_FEATURES = tuple(
    name for name in LINK_FEATURES if name not in _OF_OPINIONS and not name.endswith(OVER_DISPUTED)
)
CANDIDATE_FEATURES = (
    *(*_OF_PAIR, "vote_share", "close_rank", "competing_candidates"),
    *(name + OVER_LINK for name in _COMPARED),
)
# The paper's metrics and ours that those are computed from.
WIKI_METRICS = ("prior", "log_anchor_count", "log_links", "opening_cosine")


def residual_features(table: FeatureTable) -> tuple[list[str], list[str]]:
    """A residual model's features of links and of candidates: the above, and kbrisk_plus's."""
    # Whether `linker_rank` is given depends on the whole file. `linker_place` says the same.
    more = [name for name in table.of_ideas(get_args(Idea)) if not name.startswith("linker_rank")]
    of_links = dict.fromkeys([*LINK_FEATURES, *more, *TO_LEARN_FROM])
    of_candidates = [*CANDIDATE_FEATURES, *(name for name in more if name.endswith(GAP))]
    return [n for n in of_links if n in table], [n for n in of_candidates if n in table]
