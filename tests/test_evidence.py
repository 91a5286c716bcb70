"""What the evidence is made from: window counts, topics, vectors and candidates."""

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors
from helpers import ROOT
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

from benchmarks import inputs, peers
from kbrisk.errors import InputError
from kbrisk.kb.build.lda import fit_topics
from kbrisk.kb.build.word2vec import read_word_vectors, skip_gram
from kbrisk.kb.entity_vectors import hinge_gradient, train_entity_vectors
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.kb.topics import ITERATIONS
from kbrisk.kb.windows import count_windows
from kbrisk.kb.words import WordVectors, unit
from kbrisk.study.linkers.workload import Workload


def test_window_counts_match_count_vectorizer():
    corpus, words = inputs.linked_corpus(500, 300), np.arange(20, 200)
    entities = np.arange(len(corpus.pages))
    strings = []
    for start, stop, page in corpus.links:  # windows of 600 reach the ends of their pages
        first, last = corpus.pages[page]
        strings.append(
            " ".join(
                f"w{t}" for t in corpus.tokens[max(first, start - 300) : min(last, stop + 300)]
            )
        )
    owner = np.repeat(entities, np.diff(corpus.link_offsets))
    expected = peers.count_strings(strings, owner, [f"w{word}" for word in words]).toarray()
    found = count_windows(corpus, entities, words, 300, 600).toarray()
    assert np.array_equal(found[: len(expected)], expected)


def test_stored_topics_infer_what_scikit_learn_does():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(120, 0.05), 5)
    counts = sparse.csr_array(
        [rng.multinomial(150, t @ truth) for t in rng.dirichlet([0.2] * 5, 400)]
    )
    train, held_out = counts[:300], counts[300:]
    topics = fit_topics(train, 8, 4, seed=3)
    oracle = LatentDirichletAllocation(
        8, learning_method="online", max_iter=4, max_doc_update_iter=ITERATIONS, random_state=3
    )
    np.testing.assert_allclose(topics.weights, oracle.fit(train).components_.T, rtol=1e-5)
    expected = oracle.set_params(max_doc_update_iter=100).transform(held_out)
    np.testing.assert_allclose(topics.infer(held_out, 100), expected, atol=5e-3)
    assert topics.perplexity(held_out) < 0.7 * fit_topics(train, 1, 4, 0).perplexity(held_out)


def test_word_vectors_find_topics_and_depend_only_on_their_seed():
    # Word w is of topic w % 10, and so is all of page w.
    pages = np.arange(200)[:, None] % 10 + 10 * np.random.default_rng(0).integers(
        100, size=(200, 500)
    )
    counts = np.bincount(pages.ravel())
    first, again, other = (skip_gram(pages, counts, 16, 2, seed) for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    vectors = unit(first - first.mean(0))
    nearest = (vectors @ vectors.T - np.eye(1000)).argmax(1)
    assert np.mean(nearest % 10 == np.arange(1000) % 10) > 0.9


def test_entity_gradient_matches_autograd():
    torch.manual_seed(0)
    z = torch.nn.functional.normalize(torch.randn(3, 6)).requires_grad_()
    positive, negative = torch.randn(3, 4, 6), torch.randn(5, 6)
    gaps = torch.einsum(
        "ed,epnd->epn", z / z.norm(dim=1, keepdim=True), positive[:, :, None] - negative
    )
    (0.1 - gaps).relu().sum().backward()
    torch.testing.assert_close(hinge_gradient(z.detach(), positive, negative), z.grad)


@pytest.mark.parametrize("format", ["glove", "word2vec", "word2vec_binary"])
def test_users_word_vectors(tmp_path, format):
    keyed = KeyedVectors(2)
    keyed.add_vectors(["the", "Apple", "apple"], np.float32([[1, 1], [3, 0], [0, 2]]))
    file = tmp_path / "vectors"
    keyed.save_word2vec_format(file, binary="binary" in format, write_header=format != "glove")
    read_word_vectors(file, format, 10, tmp_path / "out")
    words = WordVectors.load(tmp_path / "out")
    assert words.vectors[words.known("the Apple apple pear")].tolist() == [[1, 0], [0, 1]]
    if format == "glove":
        with pytest.raises(InputError, match="word_vectors.format"):
            read_word_vectors(file, "word2vec", 10, tmp_path / "out")


def test_another_seed_gives_other_entity_vectors():
    kb = KnowledgeBase(ROOT / "tests/data/format1/kb")
    first, again, other = (
        train_entity_vectors(kb, ["Anarchism"], steps=4, rate=0.3, seed=seed).vectors
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again) and not np.allclose(first, other)


def test_entities_join_later_and_the_others_stay(study):
    exported = KeyedVectors.load_word2vec_format(study / "entity_vectors.txt")
    old = exported.index_to_key[::50]
    titles = ["Anarchism in a new land", *(name.replace("_", " ") for name in old)]
    again = train_entity_vectors(KnowledgeBase(study / "kb"), titles, steps=20, rate=0.3)
    np.testing.assert_allclose(again.vectors[1:], exported[old], atol=1e-6)
    assert np.linalg.norm(again.vectors[0]) == pytest.approx(1)


def test_candidates_are_in_prior_order(study):
    workload = Workload.load(study / "work/workloads/excerpt_a.safetensors")
    assert (np.diff(workload.prior) <= 0).all() and (workload.gold > 0).any()
