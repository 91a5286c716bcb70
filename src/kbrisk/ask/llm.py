"""A language model's opinion on the riskiest links."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from kbrisk.ask.cache import Cache
from kbrisk.ask.chat import Chat
from kbrisk.ask.questions import CONTEXT, Candidate, Doubt, Question, questions_about
from kbrisk.audit.report.judgements import is_obsolete
from kbrisk.errors import InputError
from kbrisk.links.opinion_files import LLM, NO_MENTION, Author, DocumentOpinion, Finding
from kbrisk.links.table import Links

log = logging.getLogger(__name__)

_ENOUGH_NONSENSE = 20  # replies, of which none is usable
_RESUME = "With the same cache, the same command asks only the rest."


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass
class Answers:
    """A model's answers. Both mappings are by a link's number."""

    model: str
    links: Links
    questions: dict[int, Question]
    chosen: dict[int, Candidate | Doubt]  # only where the reply named an option

    def _finding(self, row: int) -> Finding:
        mention, chosen = self.links.mentions[row], self.chosen[row]
        offered = [o.id for o in self.questions[row].options if isinstance(o, Candidate)]
        entities: dict[str, dict] = {id: {} for id in [self.links.linked_ids[row], *offered]}
        if isinstance(chosen, Candidate):
            return Finding(mention, chosen.id, entities, names={chosen.id: chosen.name})
        return Finding(mention, None, entities, {NO_MENTION: 1} if chosen is Doubt.BAD_SPAN else {})

    def opinion(self) -> tuple[Author, Iterator[DocumentOpinion]]:
        """What the opinion's file holds. It has no words of the model's own."""
        opinions = (
            DocumentOpinion(self.links.documents[doc], list(map(self._finding, rows)))
            for doc, rows in groupby(sorted(self.chosen), self.links.doc.item)
        )
        return Author(LLM, {"llm": self.model}), opinions

    def summary(self) -> str:
        """A line on what it said."""
        said = Counter(
            chosen if isinstance(chosen, Doubt) else chosen.key == self.links.linked_keys[row]
            for row, chosen in self.chosen.items()
        )
        unusable = len(self.questions) - len(self.chosen)
        return (
            f"{self.model} agrees on {_some(said[True], 'link')}, chose another candidate for "
            f"{said[False]:,} and none for {said[Doubt.NOT_LISTED]:,}, and doubts the span of "
            f"{said[Doubt.BAD_SPAN]:,}." + f" {unusable:,} got no usable answer." * bool(unusable)
        )


def riskiest(links: Links, risk: np.ndarray, top: int) -> list[int]:
    """The numbers of the `top` riskiest links, among those that a reader can judge."""
    is_named = np.array(links.names, bool)[links.entity[links.offsets[:-1]]]
    advice = "Give --kb with a knowledge base that has their names."
    if not is_named.any():
        raise InputError(f"The linked ids are codes, which a language model cannot read. {advice}")
    order = np.argsort(-np.where(is_obsolete(links), 1, risk), kind="stable")
    reached = order[: np.searchsorted(is_named[order].cumsum(), top) + 1]
    if skipped := int((~is_named[reached]).sum()):
        log.warning(f"Skipping {_some(skipped, 'risky link')} whose ids are only codes. {advice}")
    return reached[is_named[reached]].tolist()


def _no_answers(chat: Chat, replies: Mapping[str, str]) -> InputError:
    if not replies:
        return InputError(f"{chat.address}: gave no reply, so there is no opinion to write.")
    example = " ".join(max(replies.values(), key=bool).split())[:100]
    return InputError(
        f"{chat.model}: none of its {len(replies):,} replies names an option. One is {example!r}. "
        "Try a model that follows instructions, and that reasons only briefly."
    )


def _replies(chat: Chat, questions: Sequence[Question], cache: Cache) -> dict[str, str]:
    """By prompt, the replies that are kept, and those that the server gives."""
    by_prompt = {question.prompt: question for question in questions}
    who = ascii((chat.address, chat.model))
    replies = {prompt: kept.decode() for prompt, kept in cache.get(who, by_prompt).items()}
    missing = [prompt for prompt in by_prompt if prompt not in replies]
    log.info(
        f"Asking {chat.model} at {chat.address} about {_some(len(questions), 'link')}: "
        f"{_some(len(missing), 'request')}"
        + f", as {len(replies):,} answers are kept from before" * bool(replies)
        + "."
        + f" Each has a mention, {CONTEXT} characters on each side, and its candidates."
        * bool(missing)
    )
    makes_sense = any(by_prompt[prompt].chosen(reply) for prompt, reply in replies.items())
    try:
        for count, (prompt, reply) in enumerate(chat.replies(missing), 1):
            cache.put(who, {prompt: reply.encode(errors="replace")})
            replies[prompt] = reply
            makes_sense = makes_sense or bool(by_prompt[prompt].chosen(reply))
            if count == _ENOUGH_NONSENSE and not makes_sense:
                break
    except BaseException:
        if replies:
            log.info(f"Stopped with {len(replies):,} of {len(by_prompt):,} replies. {_RESUME}")
        raise
    if not makes_sense:
        raise _no_answers(chat, replies)
    if left := len(by_prompt) - len(replies):
        log.warning(f"{_some(left, 'question')} got no reply. {_RESUME}")
    return replies


def ask_llm(chat: Chat, links: Links, rows: Sequence[int], cache: Cache) -> Answers:
    """Ask about the links with those numbers, in that order. Equal questions are asked once."""
    questions = questions_about(links, rows)
    replies = _replies(chat, list(questions.values()), cache)
    chosen = {row: q.chosen(replies.get(q.prompt, "")) for row, q in questions.items()}
    answers = Answers(chat.model, links, questions, {row: c for row, c in chosen.items() if c})
    log.info(answers.summary())
    return answers
