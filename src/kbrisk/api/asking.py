"""The command that gets a second opinion from models."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

from kbrisk.api.arguments import Reader, one, open_kb, open_review, several
from kbrisk.api.options import LinkOptions, Source, StrPath, with_options
from kbrisk.api.outputs import require_free, require_no_verdicts
from kbrisk.ask.cache import open_cache
from kbrisk.ask.choices import ENGLISH, MULTILINGUAL, OFF, PARALLEL, QUICK, SEARCHES, TIMEOUT, TOP
from kbrisk.ask.readers import Readers
from kbrisk.audit.model import Model
from kbrisk.datasets import jsonl
from kbrisk.errors import InputError
from kbrisk.installs import require_extra
from kbrisk.links.opinion_files import Author, DocumentOpinion, opinion_record
from kbrisk.links.summary import describe_links
from kbrisk.links.table import links_of


def _written(
    author: Author, opinions: Iterable[DocumentOpinion], out: StrPath | None, collect: bool
) -> list[dict[str, Any]]:
    lines = (opinion_record(author, opinion) for opinion in opinions)
    records = list(lines) if collect else []
    if out:
        jsonl.write(records if collect else lines, Path(out))
    return records


def _refuse_unused(reason: str, **given: Any) -> None:
    if flags := [f"--{name.replace('_', '-')}" for name, value in given.items() if value]:
        raise InputError(f"{flags[0]} {reason}.")


@with_options
def ask(
    predictions: Source,
    out: StrPath | None = None,
    *,
    kb: StrPath | None = None,
    encoder: StrPath | None = None,
    tagger: StrPath | None = None,
    multilingual: bool = False,
    search: str | None = None,
    llm: str | None = None,
    base_url: str | None = None,
    top: int | None = None,
    timeout: float | None = None,
    parallel: int | None = None,
    model: StrPath | Model | None = None,
    against: Source = None,
    cache: StrPath | None = None,
    collect: bool = True,
    **options: Unpack[LinkOptions],
) -> list[dict[str, Any]]:
    """Get a second opinion on a linker's links from models that read them.

    Args:
        predictions: The links. Many files, or a folder of them, count as one.
        out: A JSON Lines file to write the opinion to.
        kb: The folder of a knowledge base, for names, descriptions and better entities.
        encoder: A sentence encoder's name on the Hugging Face hub, its folder, or "none".
        tagger: The same for a name tagger.
        multilingual: Use the multilingual default models in the place of the English ones.
        search: How to search the knowledge base. "quick", the default, encodes only a shortlist
            of a large one's names. "full" encodes them all, and "none" does not search.
        llm: Ask this language model instead, by the name that its server knows.
        base_url: The address of that server, or else $OPENAI_BASE_URL. Its key is $KBRISK_API_KEY.
        top: How many of the riskiest links to ask the language model about; by default 200.
        timeout: The seconds to wait for each of its replies; by default 120.
        parallel: How many requests may be under way at a time; by default 4.
        model: A fitted model or its folder, to find the riskiest links as `audit` does.
        against: Other opinions, for the same. Their entities are among the candidates.
        cache: The folder that keeps the models' answers, or "none". By default it is
            $KBRISK_CACHE, or else the user's cache folder.
        collect: Whether to return the opinion.

    Returns:
        The opinion's documents, which `audit` takes as `against`.

    Example:
        >>> from kbrisk.api import audit
        >>> links = [{"id": "1", "text": "Paris is in France.", "mentions": [
        ...     {"start": 0, "end": 5, "entity": "Paris"},
        ...     {"start": 12, "end": 18, "entity": "Frank Zappa"}]}]
        >>> audit(links, against=ask(links, tagger="none"))[0].entity
        'Frank Zappa'
    """
    numbers = {"top": top, "timeout": timeout, "parallel": parallel}
    for name, number in numbers.items():
        if number is not None and not 0 < number < math.inf:
            raise InputError(f"--{name} is {number:g}. Give a number above zero.")
    if llm:
        for_readers = {"encoder": encoder, "tagger": tagger, "multilingual": multilingual}
        _refuse_unused("does not go with --llm", **for_readers, search=search)
        require_extra("kbrisk ask --llm", "llm", "openai", "platformdirs")
        from kbrisk.ask.chat import Chat
        from kbrisk.ask.llm import ask_llm, riskiest

        chat = Chat(llm, base_url, timeout or TIMEOUT, parallel or PARALLEL)
        evidence: dict[str, Any] = {"kb": kb, "model": model, "against": against, "verdicts": None}
        _, review = open_review(predictions, [out], **evidence, **options)
        rows = riskiest(review.links, review.before.risk, top or TOP)
        with open_cache(cache) as answers:
            return _written(*ask_llm(chat, review.links, rows, answers).opinion(), out, collect)
    ranking = {"model": model, "against": several(against)}
    _refuse_unused("needs --llm MODEL", base_url=base_url, **numbers, **ranking)
    require_extra("kbrisk ask", "ask", "torch", "transformers", "platformdirs")
    if search not in (None, *SEARCHES):
        raise InputError(f"--search is {search!r}. Give one of {', '.join(SEARCHES)}.")
    if not kb:
        _refuse_unused("needs a --kb to search", search=search not in (None, OFF))
    predictions = one(predictions)
    require_free([predictions], out)
    reader, base = Reader(**options), open_kb(kb)
    read = reader.links(predictions)
    describe_links(read, base)
    reader.require_columns()
    require_no_verdicts([out], [read])
    with open_cache(cache) as answers:
        usual = MULTILINGUAL if multilingual else ENGLISH
        models = str(encoder or usual["encoder"]), str(tagger or usual["tagger"])
        links = links_of(base, read.documents, Model.candidates, Model.prior_candidates)
        opinion = Readers(*models, search or QUICK, answers).read(links, read.name)
        return _written(*opinion, out, collect)
