"""The command that builds a knowledge base."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from kbrisk.api.arguments import Source, StrPath, several
from kbrisk.datasets.formats import read_input
from kbrisk.datasets.synonyms import NAMES
from kbrisk.io.columns import Columns, parse_columns
from kbrisk.links.summary import describe_links


def kb(
    sources: StrPath | Sequence[StrPath] = (),
    *,
    out: StrPath,
    columns: Columns = None,
    wiki: str | None = None,
    wikidata: Source = None,
    contact: str | None = None,
    mirror: str | Sequence[str] | None = None,
    wikidata_url: str | None = None,
    cores: int | None = None,
    format: str | None = None,
    skip_bad_spans: bool = False,
    scores: str | None = None,
) -> None:
    """Build a knowledge base for audits.

    Args:
        sources: Files of a Wikipedia dump, catalogues (tables or OBO files), or both.
        out: The folder to store it in. It may hold an older knowledge base, and nothing else.
        columns: Which of a catalogue's columns are ours, as "id=code,name=term" or a dict.
            It may name those of `wikidata` too, such as "entity".
        wiki: A wiki whose latest dump to download, such as "simplewiki".
        wikidata: Links whose entities to fetch from Wikidata, or a list of such files.
        contact: Your e-mail address or web page. Nothing is asked of Wikimedia without it.
        mirror: Where to download the dump from, or a list of places to try in turn.
        wikidata_url: The address of a copy of Wikidata to ask instead.
        cores: How many processes to use. By default, one per core.
        format: The name of the format of `wikidata`, if its shape leaves a doubt.
        skip_bad_spans: Leave out and count the spans that do not fit their text.
        scores: "lower" or "higher": which of the links' scores are the good ones, where the
            file does not show it.

    Returns:
        Nothing. Give the folder to the other functions as `kb`.

    Example:
        >>> from kbrisk.api import audit
        >>> _ = Path("catalogue.csv").write_text("id,name\\nD003139,Common Cold\\n")
        >>> kb("catalogue.csv", out="kb")
        >>> link = {"doc": "1", "left": "a", "mention": "cold", "right": "", "entity": "D003139"}
        >>> audit([link], kb="kb")[0].name
        'Common Cold'
    """
    # An audit needs none of their imports.
    from kbrisk.kb.build.entry_rows import COLUMNS
    from kbrisk.kb.build.from_sources import build_knowledge_base

    named = parse_columns(columns, dict.fromkeys([*COLUMNS, *(() if wikidata is None else NAMES)]))
    of_links = {ours: own for ours, own in named.items() if ours not in COLUMNS}
    ids = None
    if wikidata is not None:
        ids = set[str]()
        for links in several(wikidata):
            read = read_input(
                links, format=format, columns=of_links, skip_bad_spans=skip_bad_spans, scores=scores
            )
            describe_links(read)
            mentions = (mention for document in read.documents for mention in document.mentions)
            # Gold entities stay out: to be known only by being right would give the label away.
            ids.update(id for m in mentions for id in (m.entity, *m.candidates) if id)
    files = [sources] if isinstance(sources, str | PathLike) else sources
    build_knowledge_base(
        [Path(file) for file in files],
        Path(out),
        columns={ours: own for ours, own in named.items() if ours in COLUMNS},
        wiki=wiki,
        wikidata_ids=ids,
        contact=contact,
        mirror=mirror,
        wikidata_url=wikidata_url,
        cores=cores,
    )
