"""What a catalogue says of one entity, whichever format it came in."""

from collections.abc import Sequence
from typing import NamedTuple


class Entry(NamedTuple):
    """One entity of a catalogue. Wikidata's cache holds the fields in this order."""

    id: str
    name: str  # may be empty
    aliases: Sequence[str] = ()
    description: str | None = None
    url: str | None = None
    popularity: float | None = None
    title: str | None = None  # of its Wikipedia article, as it was written
    alt_ids: Sequence[str] = ()  # such as those of the entities that were merged into it
    obsolete: bool = False
    replaced_by: Sequence[str] = ()
    consider: Sequence[str] = ()  # ids that may replace it, if a person agrees
