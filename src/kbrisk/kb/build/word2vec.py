"""Word vectors trained on the corpus, and vector files in word2vec's and GloVe's formats."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from gensim.models import KeyedVectors, Word2Vec

from kbrisk.errors import InputError
from kbrisk.kb.build.catalogue import catalogue_language
from kbrisk.kb.corpus import Corpus
from kbrisk.kb.words import WordVectors
from kbrisk.progress import progress
from kbrisk.text import ENGLISH


def skip_gram(
    texts: Iterable[np.ndarray],
    counts: np.ndarray,
    dimensions: int,
    epochs: int,
    seed: int,
    workers: int = 1,
) -> np.ndarray:
    """gensim's vectors, (words, dimensions), for words that occur `counts` times, (words,).

    A text holds indices into `counts`.
    """
    logging.getLogger("gensim").setLevel(logging.INFO)  # it reports each epoch
    names = np.array([str(word) for word in range(len(counts))], object)
    model = Word2Vec(
        sg=1,
        vector_size=dimensions,
        window=5,
        negative=5,
        sample=1e-4,
        alpha=0.05,
        min_count=1,
        seed=seed,
        workers=workers,
    )
    model.build_vocab_from_freq(dict(zip(names, counts.tolist(), strict=True)))
    # From a file, gensim trains without coming back to Python.
    with tempfile.TemporaryDirectory() as scratch:
        path, total = Path(scratch, "texts.txt"), 0
        with path.open("w", encoding="ascii") as file:
            for text in texts:
                print(" ".join(names[text].tolist()), file=file)
                total += len(text)
        model.train(corpus_file=str(path), total_words=total, epochs=epochs)
    return model.wv[names.tolist()]


def train_word_vectors(
    corpus: Path,
    catalogue: Path,
    dimensions: int,
    epochs: int,
    min_count: int,
    max_tokens: int,
    seed: int,
    workers: int,
    out: Path,
) -> None:
    """Skip-gram over a seeded sample of pages. More than one worker is not reproducible."""
    index = Corpus.open(corpus)
    table = pq.read_table(catalogue / "words.parquet")
    words, counts = np.array(table["word"].to_pylist(), object), table["count"].to_numpy()
    usable = np.fromiter(map(catalogue_language(catalogue).is_content_word, words), bool)
    usable &= counts >= min_count
    pages = np.random.default_rng(seed).permutation(index.pages[index.pages[:, 1] > 0])
    tokens_so_far = np.cumsum(pages[:, 1] - pages[:, 0])
    pages = pages[: 1 + np.searchsorted(tokens_so_far, max_tokens)]
    # Each token's row among the usable words, or -1. The last entry is for token -1, a rare word.
    rows = np.append(np.where(usable, np.cumsum(usable) - 1, -1), -1).astype(np.int32)

    def read(page: np.ndarray) -> np.ndarray:
        text = rows[index.tokens[page[0] : page[1]]]
        return text[text >= 0]

    texts = map(read, progress(pages, "pages"))
    vectors = skip_gram(texts, counts[usable], dimensions, epochs, seed, workers)
    # Skip-gram vectors share a large common direction, which makes all cosines alike.
    WordVectors.of(words[usable].tolist(), vectors - vectors.mean(0)).save(out)


def read_word_vectors(file: Path, format: str, max_words: int, out: Path) -> None:
    """Store the content words among the first `max_words` of a file of word vectors."""
    try:
        keyed = KeyedVectors.load_word2vec_format(
            str(file),
            binary=format == "word2vec_binary",
            no_header=format == "glove",
            limit=max_words,
        )
    except (ValueError, EOFError) as error:
        raise InputError(
            f"{file}: not in {format} format ({error}). "
            "Set word_vectors.format to word2vec, word2vec_binary or glove."
        ) from error
    words = [word for word in keyed.index_to_key if word and ENGLISH.is_content_word(word)]
    WordVectors.of(words, keyed[words]).save(out)


def write_word2vec(titles: list[str], vectors: np.ndarray, out: Path) -> None:
    """Write entity vectors in word2vec's text format, with underscores for spaces in titles."""
    keyed = KeyedVectors(vectors.shape[1])
    keyed.add_vectors([title.replace(" ", "_") for title in titles], vectors)
    keyed.save_word2vec_format(str(out))
