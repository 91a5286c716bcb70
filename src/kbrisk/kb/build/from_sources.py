"""`kbrisk kb`: a knowledge base from a dump, a catalogue or Wikidata, with no config."""

import logging
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kbrisk.errors import InputError
from kbrisk.installs import require_full_install
from kbrisk.io.download import require_reachable
from kbrisk.io.store import HEADER, header
from kbrisk.kb.build.assemble import assemble_knowledge_base
from kbrisk.kb.build.destination import CACHE, put_in_place, require_replaceable, workplace
from kbrisk.kb.build.entries import parquet_parts, read_catalogues
from kbrisk.kb.build.entry import Entry
from kbrisk.kb.build.entry_tables import write_entries
from kbrisk.kb.build.wikidata import WIKIDATA, fetch_entries, wikidata_items
from kbrisk.kb.knowledge_base import EVIDENCE_SETTINGS, KnowledgeBase
from kbrisk.kb.resolver import Resolver
from kbrisk.kb.tables import Tables
from kbrisk.kb.wiki.dump import dump_files, is_dump_file, page_props_file
from kbrisk.kb.wiki.dump_download import NoDumpError, download_dump
from kbrisk.kb.wiki.site import language_code, read_site, require_spaces

log = logging.getLogger("kbrisk")

_DUMPS = "https://dumps.wikimedia.org"


@dataclass
class _Sources:
    """The paths that a user gave, by what they are."""

    dump: list[Path] = field(default_factory=list)
    catalogues: list[Path] = field(default_factory=list)
    built: list[Path] = field(default_factory=list)  # knowledge bases, which stand for their dumps


def _sort_sources(paths: Sequence[Path]) -> _Sources:
    sources = _Sources()
    for path in dict.fromkeys(paths):
        if not path.exists() and str(path) != "-":
            raise InputError(f"{path}: no such file or folder. Check the path.")
        if (path / HEADER).exists() and header(path)["kind"] == "knowledge base":
            sources.built.append(path)
        elif is_dump_file(path) or (path.is_dir() and not parquet_parts(path)):
            sources.dump.append(path)
        else:
            sources.catalogues.append(path)
    return sources


def _wiki_name(written: str) -> str:
    """A Wikipedia's name, from that name, its language code or its host: de.wikipedia.org."""
    name = re.fullmatch(
        r"(?:https?://)?([a-z][a-z_-]+?)(?:wiki|\.wikipedia\.org/?)?", written.strip().lower()
    )
    if not name:
        raise InputError(
            f"{written!r} is not a wiki's name. Give one such as simplewiki or dewiki."
        )
    return f"{name[1].replace('-', '_')}wiki"


def _check_dump(sources: _Sources, wiki: str | None) -> None:
    """Refuse at once what would fail after a download, or hours into a build."""
    if bool(sources.dump) + len(sources.built) + bool(wiki) > 1:
        raise InputError(
            "A knowledge base has one dump. Give its files, or --wiki, or a knowledge base that "
            "was built from it."
        )
    if wiki:
        require_spaces(language_code(wiki), wiki)
    if sources.dump or wiki:
        require_full_install("Building from a dump", "joblib", "pyarrow", "sklearn")
    if sources.dump:
        from kbrisk.kb.wiki.page_props import require_same_wiki  # not in the light install

        site = read_site(dump_files(sources.dump))
        if table := page_props_file(sources.dump):
            require_same_wiki(table, site)
    for built in sources.built:
        if "links" not in KnowledgeBase.open(built).has:
            raise InputError(f"{built}: was not built from a dump. Give its catalogue instead.")


def _download(wiki: str, mirror: str | Sequence[str], contact: str | None, out: Path) -> None:
    try:
        download_dump(wiki, "latest", "content", mirror, contact, out)
    except NoDumpError:  # as on most mirrors
        download_dump(wiki, "latest", "classic", mirror, contact, out)


def _dump_parts(sources: _Sources, work: Path, cores: int | None) -> list[Path]:
    """The parts that come from a dump, all in one folder. There are none without a dump."""
    if sources.built:
        [built] = sources.built
        return [built / part for part in header(built)["parts"] if part != "entries"]
    if not sources.dump:
        return []
    from kbrisk.kb.build.from_dump import build_from_dump  # not in the light install

    return build_from_dump(sources.dump, work, cores)


def _add_fetched(entries: list[Entry], fetched: list[Entry]) -> list[Entry]:
    """A catalogue's own entries overrule Wikidata's."""
    listed = {entry.id for entry in entries}
    both = entries + [entry for entry in fetched if entry.id not in listed]
    if not both:
        raise InputError("Wikidata has none of the file's ids. Check that they are Wikidata's.")
    return both


def _summary(root: Path) -> str:
    tables, has = Tables(root), KnowledgeBase.open(root).has
    dump, catalogue = tables.facts("catalogue"), tables.facts("entries")
    summary = f"{(catalogue or dump)['entities']:,} entities"
    if obsolete := tables.rows("obsolete", "SELECT count(*) FROM obsolete"):
        summary += f" ({obsolete[0][0]:,} of them obsolete)"
    if dump and catalogue:
        summary += f" ({catalogue['with_articles']:,} of them found in the dump)"
    elif dump and not tables.facts("redirects").get("wikidata_ids"):
        summary += " (without Wikidata ids, which need the dump's page_props.sql.gz)"
    return f"{summary}, with {', '.join(sorted(has)).replace('_', ' ')}"


def build_knowledge_base(
    sources: list[Path],
    out: Path,
    *,
    columns: Mapping[str, str] | None = None,
    wiki: str | None = None,
    wikidata_ids: Iterable[str] | None = None,
    contact: str | None = None,
    mirror: str | Sequence[str] | None = None,
    wikidata_url: str | None = None,
    cores: int | None = None,
) -> None:
    """Build the knowledge base `out`. An earlier one there stays until the new one is whole.

    `sources` are a dump's files (or a knowledge base that was built from them), catalogues, or
    both. `columns` has the catalogues' own names for ours. `wiki` downloads that wiki's latest
    dump, and `wikidata_ids` are fetched from Wikidata.
    Wikimedia's hosts need `contact`. `mirror` and `wikidata_url` replace those two hosts.
    A build that was cut off goes on from the folder `<out>.building`.
    """
    if not sources and not wiki and wikidata_ids is None:
        raise InputError("Give a dump's files, a catalogue, --wiki or --wikidata to build from.")
    if cores is not None and cores < 1:
        raise InputError(f"A build needs at least one core, not {cores}.")
    if mirror and not wiki:
        raise InputError("--mirror goes with --wiki. Wikidata's address is set by --wikidata-url.")
    folder = out.resolve()
    require_replaceable(folder)
    given, wiki = _sort_sources(sources), wiki and _wiki_name(wiki)
    _check_dump(given, wiki)
    entries = read_catalogues(given.catalogues, columns)
    items = [] if wikidata_ids is None else wikidata_items(wikidata_ids)
    if items and (wiki or given.dump):  # or the refusal would come hours into the build
        require_reachable(wikidata_url or WIKIDATA, contact)

    with workplace(folder) as work:
        if wiki:
            given.dump = [work / wiki]
            _download(wiki, mirror or _DUMPS, contact, work / wiki)
        parts = _dump_parts(given, work, cores)
        dump = parts[0].parent if parts else None
        new = work / "new"
        for stale in (new, work / "entries"):
            shutil.rmtree(stale, ignore_errors=True)
        new.mkdir()
        if items:
            if (folder / CACHE).exists() and not (work / CACHE).exists():
                shutil.copyfile(folder / CACHE, work / CACHE)
            site = Resolver(Tables(dump)).site
            fetched = fetch_entries(items, site, work / CACHE, contact, wikidata_url or WIKIDATA)
            entries = _add_fetched(entries, fetched)
            shutil.copyfile(work / CACHE, new / CACHE)
        if entries:
            write_entries(entries, dump, work / "entries")
            parts.append(work / "entries")
        settings = header(given.built[0])["evidence"] if given.built else EVIDENCE_SETTINGS
        assemble_knowledge_base(parts, **settings, out=new)
        summary = _summary(new)
        put_in_place(new, folder)
    log.info("Built %s: %s.", out, summary)
