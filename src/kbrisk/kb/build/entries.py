"""A user's catalogues of entities, in any of the formats that they may have."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from kbrisk.errors import InputError
from kbrisk.io.parquet import MAGIC, read_records
from kbrisk.io.text_files import Table, decode_lines, opened, plain_suffix, split_table
from kbrisk.io.workbooks import workbook_table
from kbrisk.kb.build.entry import Entry
from kbrisk.kb.build.entry_rows import REQUIRED, Header, Placed, joined, repeated, table_entries
from kbrisk.kb.build.obo import is_obo, read_obo
from kbrisk.progress import progress

log = logging.getLogger(__name__)

MAX_BYTES = 1 << 30  # a catalogue is read into memory
_OTHER_ONTOLOGY_FORMATS = frozenset({".owl", ".ttl", ".rdf", ".ofn", ".owx", ".omn"})


def parquet_parts(folder: Path) -> list[Path]:
    """A folder's Parquet files, but for the hidden ones that Spark leaves there."""
    return sorted(folder.glob("[!._]*.parquet"))


def _parquet_table(parts: Mapping[str, Path | bytes]) -> Table:
    """One table of several files, given by name. Its header is on no line."""
    records = [row for name, part in parts.items() for row in read_records(part, name, MAX_BYTES)]
    if not records:
        raise InputError(f"{min(parts)}: has no rows. List an entity in each row.")
    header = list(dict.fromkeys(column for record in records for column in record))
    rows = (["" if (cell := r.get(column)) is None else cell for column in header] for r in records)
    return Table(header, 0, enumerate(rows, 1))


def _read(path: Path, columns: Mapping[str, str]) -> tuple[list[Placed], bool]:
    """A file's entries, and whether it is an ontology."""
    name, header = str(path), Header(columns)
    if plain_suffix(path) in _OTHER_ONTOLOGY_FORMATS:
        raise InputError(
            f"{name}: OWL and RDF are not read. Give the ontology's .obo file, or make one with "
            f"`robot convert --input {path.name} --output ontology.obo`."
        )
    if path.is_dir():
        table = _parquet_table({str(part): part for part in parquet_parts(path)})
        return table_entries(table, header, name), False
    with opened(path, name, MAX_BYTES) as stream:
        opening = stream.read(1 << 12)
        stream.seek(0)
        if not opening:
            raise InputError(f"{name}: is empty. Copy or export the file again.")
        if opening.startswith(MAGIC):
            table = _parquet_table({name: stream.read()})
        elif opening.startswith(b"PK\x03\x04"):
            table = workbook_table(stream, name, header.merit, len(REQUIRED), MAX_BYTES)
        elif plain_suffix(path) == ".obo" or is_obo(opening):
            if terms := list(progress(read_obo(decode_lines(stream, name), name), "terms")):
                return terms, True
            raise InputError(f"{name}: has no [Term]. If it imports other files, give those.")
        else:
            table = split_table(decode_lines(stream, name), name, header.merit)
        return table_entries(table, header, name), False


def read_catalogues(paths: Sequence[Path], columns: Mapping[str, str] | None = None) -> list[Entry]:
    """The entries of tables and ontologies. `columns` has the tables' own name for some of ours.

    Only ontologies may share an entity, as they copy each other's terms.
    """
    found: dict[str, Placed] = {}
    terms: set[str] = set()
    has_table = False
    for path in paths:
        rows, is_ontology = _read(path, columns or {})
        has_table |= not is_ontology
        for place, entry in rows:
            if entry.id not in found:
                found[entry.id] = place, entry
            elif is_ontology and entry.id in terms:
                found[entry.id] = found[entry.id][0], joined([found[entry.id][1], entry])
            else:
                raise repeated(entry.id, place, found[entry.id][0])
            if is_ontology:
                terms.add(entry.id)
    if columns and not has_table:
        raise InputError("--columns names the columns of a table, and none is given. Leave it out.")
    # An ontology may keep a nameless stub of a term that it has merged into another.
    for id in {id for _, entry in found.values() for id in entry.alt_ids if id != entry.id} & terms:
        if not found[id][1].name and not found[id][1].obsolete:
            del found[id]
    if unnamed := [place for place, entry in found.values() if not entry.name]:
        if len(unnamed) == len(found):
            raise InputError(f"{unnamed[0]}: no entity has a name. Fill in each one's `name`.")
        log.warning("%s: no name, so the id stands in. Such rows: %d.", unnamed[0], len(unnamed))
    return [entry for _, entry in found.values()]
