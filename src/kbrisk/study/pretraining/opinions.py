"""The default models' opinions of linkers' outputs, for the built-in model to learn from."""

import logging
from pathlib import Path

from kbrisk.ask.cache import open_cache
from kbrisk.ask.choices import ENGLISH, QUICK
from kbrisk.ask.readers import Readers, has_something_to_read
from kbrisk.audit.model import Model
from kbrisk.datasets.formats import read_input
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.opinion_files import write_opinion
from kbrisk.links.table import links_of

log = logging.getLogger(__name__)


def write_opinions(
    files: dict[str, dict[str, str]], names: str | None, cache: str, out: Path
) -> None:
    """Write LINKER/CORPUS.jsonl.gz for each of a family's outputs that has something to read.

    `files` has the outputs by linker and corpus, and `names` is the folder of a knowledge base.
    """
    kb = KnowledgeBase.open(Path(names)) if names else KnowledgeBase.empty()
    outputs = {}
    for linker, own in files.items():
        for corpus, path in own.items():
            documents = read_input(Path(path), skip_bad_spans=True).documents
            links = links_of(kb, documents, Model.candidates, Model.prior_candidates)
            if has_something_to_read(links):
                outputs[f"{linker}/{corpus}"] = links
    out.mkdir(parents=True)
    with open_cache(cache) as answers:
        readers = Readers(ENGLISH["encoder"], ENGLISH["tagger"], QUICK, answers)
        # One pass through the catalogue serves all the files.
        readers.search(kb, [text for links in outputs.values() for text in links.texts])
        for name, links in outputs.items():
            log.info(f"Reading {name}.")
            write_opinion(*readers.read(links, name), out / f"{name}.jsonl.gz")
