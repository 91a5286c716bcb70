import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import table

from benchmarks import inputs, peers
from benchmarks.clock import run_python
from kbrisk.documents import TEST
from kbrisk.io.store import save_state
from kbrisk.links.predictions import Predictions
from kbrisk.study.labels import Labels
from kbrisk.study.linkers.candidates import corefer
from kbrisk.study.linkers.crf import propagate
from kbrisk.study.linkers.decoding import decode
from kbrisk.study.linkers.layers import Tensors
from kbrisk.study.linkers.prepare import pre_rank
from kbrisk.study.linkers.stored import build
from kbrisk.study.linkers.training import train, train_epoch
from kbrisk.study.reporting.linker_layouts import linkers
from kbrisk.study.reporting.linker_tables import linker_table
from kbrisk.study.reporting.tidy import TidyTable

CPU = torch.device("cpu")


@pytest.fixture
def data():
    torch.manual_seed(0)
    return Tensors(inputs.workload(6, 16), CPU)


def test_dca_scores_match_a_loop_over_mentions(data):
    linker = build("dca", 16, {}).eval()
    linker.combiner.hidden.weight.data[:, [2, 4]] *= 30  # so that the history decides
    linker.history.A.data.uniform_()
    with torch.no_grad():
        loop = [
            s
            for rows in data.workload.documents()
            for s in peers.dca_loop(linker, data, rows, False)
        ]
    for guess in (None, data.workload.gold):
        scores = decode(linker, data, guess=guess)[0].scores
        np.testing.assert_allclose(scores[data.real], torch.cat(loop), atol=1e-4)


def test_dca_training_matches_a_loop_over_mentions(data):
    data.workload.gold[3] = -1
    losses = []
    for epoch in (train_epoch, peers.dca_loop_epoch):
        torch.manual_seed(0)
        linker = build("dca", 16, {"dropout": 0, "type_dropout": 0})
        optimiser = torch.optim.SGD(linker.parameters(), 1.0)
        losses.append([epoch(linker, data, data.workload.documents(), optimiser) for _ in range(2)])
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)
    assert losses[0][1] < losses[0][0]


def crf(n, seed):
    generator = torch.Generator().manual_seed(seed)
    psi, x = (
        torch.randn(n, 3, *shape, generator=generator, dtype=torch.float64) for shape in ((), (4,))
    )
    real = torch.ones(n, 3, dtype=torch.bool)
    real[0, 2] = False
    return psi, torch.einsum("jfd,ied->jfei", x, x), real


@pytest.mark.parametrize("seed", range(5))
def test_two_mentions_give_exact_max_marginals(seed):
    psi, phi, real = crf(2, seed)
    joint = torch.full((3, 3), -torch.inf, dtype=torch.float64)
    for a, b in itertools.product(range(2), range(3)):
        joint[a, b] = psi[0, a] + psi[1, b] + phi[1, b, a, 0]
    expected = torch.stack([joint.amax(1), joint.amax(0)]).softmax(1)
    # One undamped round is exact. Without the echo, so is the fixed point of damped rounds.
    torch.testing.assert_close(propagate(psi, phi, real, 1, 1.0).exp(), expected)
    torch.testing.assert_close(propagate(psi, phi, real, 60, 0.5, echo=False).exp(), expected)


def test_message_passing_follows_the_reference_recurrence():
    psi, phi, real = crf(3, 0)
    real[:] = True
    messages = {(j, i): torch.zeros(3) for j in range(3) for i in range(3)}
    for _ in range(4):
        old = dict(messages)
        for j, i in itertools.permutations(range(3), 2):
            sent = psi[j] + sum(old[k, j] for k in range(3))
            best = torch.stack([(sent + phi[j, :, e, i]).max() for e in range(3)])
            messages[j, i] = (0.5 * best.softmax(0) + 0.5 * old[j, i].exp()).log()
    beliefs = torch.stack([psi[i] + sum(messages[j, i] for j in range(3)) for i in range(3)])
    torch.testing.assert_close(propagate(psi, phi, real, 4, 0.5), beliefs.log_softmax(1))


def test_message_passing_gradients_match_finite_differences():
    psi, phi, real = crf(3, 1)
    variables = psi.requires_grad_(), phi.contiguous().requires_grad_()
    assert torch.autograd.gradcheck(lambda a, b: propagate(a, b, real, 10, 0.5)[real], variables)


@pytest.mark.slow
def test_a_document_of_a_thousand_mentions_trains_in_4_gb():
    _, megabytes = run_python(
        "import numpy, torch; from benchmarks.inputs import workload; "
        "from kbrisk.study.linkers.layers import Tensors; "
        "from kbrisk.study.linkers.stored import build; "
        "from kbrisk.study.linkers.training import train_epoch; "
        "data = Tensors(workload(80, 300), 'cpu'); "
        "linker = build('crf', 300, {}); "
        "train_epoch(linker, data, [numpy.arange(1000)], torch.optim.Adam(linker.parameters()))"
    )
    assert 500 < megabytes < 4000


@pytest.mark.parametrize("module", ["local", "crf", "dca"])
def test_one_mention_one_candidate_and_no_known_word(module):
    workload = inputs.workload(4, 8)
    workload = replace(workload, doc=np.minimum(np.arange(len(workload.doc)), 3))
    workload.candidates[0, 1:], workload.gold[0], workload.context[:2] = -1, 0, 0
    workload.neighbours[:], workload.split[2] = 0, 1
    rates = {"rate": 0.01, "attention_rate": 0.01, "decay": 1}
    stored = train(workload, module, model={}, epochs=2, evaluate_every=1, patience=2, **rates)
    scores = decode(stored.on(CPU), Tensors(workload, CPU))[0].scores
    assert np.array_equal(np.isfinite(scores), workload.candidates >= 0)


def trained_scores(source, module, *targets, **model):
    """The scores of each target's candidates, by one linker that was trained on the source."""
    rates = {"rate": 0.01, "attention_rate": 0.01, "decay": 1}
    stored = train(source, module, model=model, epochs=2, evaluate_every=2, patience=1, **rates)
    return [decode(stored.on(CPU), Tensors(target, CPU))[0].scores for target in targets]


def of_type(types, number):
    return np.eye(4, dtype=np.float32)[np.full(len(types), number)]


@pytest.mark.parametrize("field", ["mention_types", "entity_types"])
def test_a_type_that_is_rare_or_absent_in_the_source_counts_as_unknown(field):
    typed = inputs.workload(4, 8, mean_mentions=200)
    types = getattr(typed, field).copy()
    untyped = replace(typed, **{field: of_type(types, 3)})
    persons = np.flatnonzero(types[:, 0])
    types[persons] = [0, 0, 0, 1]
    without_persons = replace(typed, **{field: types.copy()})
    types[persons[:3]] = [1, 0, 0, 0]
    few_persons = replace(typed, **{field: types})

    np.testing.assert_array_equal(*trained_scores(untyped, "dca", typed, untyped))
    full, partial, none = trained_scores(few_persons, "dca", typed, without_persons, untyped)
    np.testing.assert_array_equal(full, partial)
    assert not np.allclose(full, none)  # the other types still count


def test_new_text_does_not_meet_an_untrained_vector_of_the_unknown_type():
    source = inputs.workload(6, 8)
    source = replace(source, mention_types=of_type(source.mention_types, 0))
    new_text = replace(source, mention_types=of_type(source.mention_types, 3))
    other_entities = replace(new_text, entity_types=source.entity_types[::-1].copy())
    scores = trained_scores(source, "dca", new_text, other_entities, type_dropout=0)
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("module", ["crf", "dca"])
def test_only_a_source_with_several_mentions_per_document_teaches_coherence(module):
    together = inputs.workload(3, 8)
    alone = replace(together, doc=np.arange(len(together.doc)))
    np.testing.assert_allclose(*trained_scores(alone, module, together, alone), atol=1e-4)
    assert not np.allclose(*trained_scores(together, module, together, alone), atol=1e-4)


@pytest.mark.parametrize("module", ["local", "crf", "dca"])
def test_only_a_source_with_context_teaches_to_read_it(module):
    words = inputs.workload(3, 8)
    none = replace(words, context=np.zeros_like(words.context))
    np.testing.assert_array_equal(*trained_scores(none, module, words, none))
    assert not np.allclose(*trained_scores(words, module, words, none))


def test_the_table_shows_the_range_over_seeds_and_only_the_csv_has_the_reranker(tmp_path):
    rows, ones = np.arange(4), np.ones(4, int)
    names = list("abcd")
    labels, reranked, out = (tmp_path / name for name in ("labels", "reranked", "linkers.csv"))
    Labels(
        doc=names,
        split=np.full(4, TEST),
        start=rows,
        end=rows + 1,
        mention=names,
        gold=names,
        gold_slot=ones,
        gold_prior=ones,
        gold_links=ones,
        gold_has_page=ones > 0,
        row=rows,
    ).save(labels)
    links = [tmp_path / f"links{right}" for right in (2, 3, 1)]
    for path in links:
        slots = (rows < int(path.name[-1])).astype(int)
        save_state(path, "links", {"slots": {"news": slots}})
    pairs = np.tile([0, 1], (4, 1))
    Predictions(
        row=rows, titles=names, candidates=pairs, scores=pairs * 1.0, features=np.zeros((8, 1))
    ).save(reranked)

    others = [("stacked", "news", "news")], [reranked], [labels]
    about = {"stacked": "learns more"}, {"stacked": "dca"}
    linker_table(links, ["dca"] * 3, ["news"] * 3, [labels], ["news"], "s", out, *others, *about)
    _, dca, stacked = table(out)
    assert [float(dca[name]) for name in ("f1_min", "f1", "f1_max")] == [0.25, 0.5, 0.75]
    assert (float(stacked["f1"]), stacked["f1_min"], stacked["reranks"]) == (1, "", "dca")

    (grid,), note = linkers(TidyTable(table(out), {}))
    sections = {section.title: section.rows for section in grid.sections}
    assert [line[0] for line in sections[""]] == ["prior", "dca"] and not note
    assert [(name, cell.text) for name, cell in sections["Least over seeds"]] == [("dca", "0.2500")]


def test_pre_ranking_keeps_the_best_by_context_in_prior_order():
    assert pre_rank(np.array([0, 0, 0, 0, 5, 1, 9]), 4, 2).tolist() == [0, 1, 4, 6]


def test_a_surname_inherits_the_candidates_of_the_full_names():
    tony, linda, town = {"Tony Blair": 1.0}, {"Linda Blair": 0.6, "X": 0.4}, {"Blair Atholl": 1.0}
    strings = ["Tony Blair", "TONY BLAIR", "Linda Blair", "Blair Atholl", "Blair", "Lair"]
    priors = [tony, tony, linda, town, {"Blair, Nebraska": 1.0}, {}]
    *names, surname, part_of_a_word = corefer(strings, priors, {"Tony Blair", "Linda Blair"})
    assert names == priors[:4] and part_of_a_word == {}
    assert list(surname) == ["Tony Blair", "Linda Blair", "X"]
    assert list(surname.values()) == pytest.approx([2 / 3, 0.6 / 3, 0.4 / 3])
