"""The command that compares two versions of a linker, or two linkers."""

import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any, Unpack

from kbrisk.api.arguments import Reader, as_path, open_kb, several
from kbrisk.api.options import LinkOptions, Source, StrPath, with_options
from kbrisk.api.outputs import require_free, require_no_verdicts
from kbrisk.audit.examples import located
from kbrisk.audit.review.comparison import Comparison, differences_in_words, in_words
from kbrisk.audit.review.comparison_state import ComparisonReview
from kbrisk.audit.review.plan import MAX_SEED
from kbrisk.datasets.formats import Input
from kbrisk.errors import InputError
from kbrisk.io.output import writing
from kbrisk.links.differences import find_differences
from kbrisk.links.summary import describe_links

log = logging.getLogger(__name__)


def _short_names(old: Input, new: Input) -> tuple[str, str]:
    if old.name == new.name:  # as for documents in memory
        return "OLD", "NEW"
    first, second = Path(old.name).name, Path(new.name).name
    return (old.name, new.name) if first == second else (first, second)


@with_options
def compare(
    old: Source,
    new: Source,
    size: int | None = None,
    out: StrPath | None = None,
    *,
    verdicts: Source = None,
    html: StrPath | None = None,
    seed: int = 0,
    kb: StrPath | None = None,
    **options: Unpack[LinkOptions],
) -> Comparison | list[dict[str, Any]]:
    """Draw a sample of the mentions on which two outputs differ, or say by it which is better.

    Args:
        old: The links of the old version.
        new: Those of the new version, or of another linker, on the same documents.
        size: How many differences to draw. Without it, the `verdicts` are summed up.
        out: A JSON Lines, CSV or Parquet file for the sample, or else a JSON file for the figures.
        verdicts: Checked links, or a list of such sources. A sample takes over those that it can,
            and adds a round to an earlier sample of these two outputs.
        html: A page to check the sample on.
        seed: Chooses the sample.
        kb: The folder of a knowledge base, which gives names and resolves other kinds of id.

    Returns:
        With `size`, the documents, each with only its sampled mentions. Without it, the change in
        right and wrong links. Its `is_worse` is what `--fail-if-worse` tests.

    Example:
        >>> drawn = compare("example:other", "example:links", 50)
        >>> for document in drawn:
        ...     for mention in document["mentions"]:
        ...         mention["gold"] = "NIL"  # what the reviewer found
        >>> found = compare("example:other", "example:links", verdicts=drawn)
        >>> found.checked, found.net["low"] <= found.net["difference"] <= found.net["high"]
        (50, True)
    """
    if size is not None and size < 1:
        raise InputError(f"--size is {size}. Give a number of mentions, such as 200.")
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"--seed is {seed}. Give a number from 0 to {MAX_SEED}.")
    if html and not size:
        raise InputError("--html writes a page to check a sample on. Give its --size too.")
    sources = located(old), located(new)
    require_free([*sources, *several(verdicts)], out, html)
    reader, base = Reader(**options), open_kb(kb)
    earlier, later = map(reader.links, sources)
    for read in (earlier, later):
        describe_links(read, base if base.has else None)
    files = reader.verdicts(verdicts, later)
    reader.require_columns()
    require_no_verdicts([out, html], [later, earlier, *files])

    differences, names = find_differences(base, earlier, later), _short_names(earlier, later)
    for line in differences_in_words(differences, *names):
        log.info(line)
    review = ComparisonReview(differences, files)
    if size:
        title = " and ".join(sorted(names))
        return review.write_sample(size, seed, title, as_path(out), as_path(html))
    found = review.result()
    if out:
        with writing(Path(out)) as file:
            print(json.dumps(asdict(found), indent=2, ensure_ascii=False), file=file)
    for line in in_words(found, *names):
        log.info(line)
    return found
