"""Each tuned stage beside its peer: same input, one thread. Their results must agree."""

import copy
import logging
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks import inputs, peers
from benchmarks.clock import extract, run_python, timed_by_turns
from kbrisk.io.csv_output import write_csv
from kbrisk.io.store import header
from kbrisk.kb.windows import count_windows
from kbrisk.risk.paper.mining import discretise, search
from kbrisk.risk.paper.risk_model import RiskModel
from kbrisk.risk.scorers.kbrisk_torch import TorchKBRisk
from kbrisk.study.linkers.dca import DCALinker
from kbrisk.study.linkers.layers import Tensors
from kbrisk.study.linkers.training import train_epoch

log = logging.getLogger(__name__)

Timing = tuple[str, str, float, float]  # stage, peer, our seconds, the peer's
_DIMENSIONS = 300


def _risk_steps() -> Iterator[Timing]:
    features, correct, means, mention = inputs.risk_batch(1500, 2323, _DIMENSIONS)
    pairs = np.arange(len(correct))

    def our_step(form: str) -> Callable[[], dict[str, np.ndarray]]:
        model = RiskModel(RiskModel.initial(len(means), _DIMENSIONS, form, 16, 0), means, form)

        def step() -> dict[str, np.ndarray]:
            gradients = model.gradients(features, pairs, correct, "both")
            model.update(gradients, {}, 1e-3)
            return gradients

        return step

    plain = TorchKBRisk()
    plain.means_ = means
    plain.parameters_ = plain.initial_parameters(_DIMENSIONS)
    parameters = plain.tensors
    optimiser = torch.optim.Adam(parameters.values(), 1e-3)
    labels = [*map(torch.tensor, (features.predicted, features.predicted != correct, mention))]

    def dense_step() -> dict[str, np.ndarray]:
        optimiser.zero_grad()
        plain.batch_loss(plain.forward(features, pairs), *labels).backward()
        optimiser.step()
        return {
            name: np.array(value.grad.numpy())
            for name, value in parameters.items()
            if value.grad is not None
        }

    (seconds, gradients), (low_rank, _), (peer, expected) = timed_by_turns(
        5, our_step("full"), our_step("low_rank"), dense_step
    )
    for name, gradient in expected.items():
        np.testing.assert_allclose(gradients[name], gradient, atol=1e-3 * np.abs(gradient).max())
    yield "risk_step", "dense torch", seconds, peer
    yield "risk_step_low_rank", "dense torch", low_rank, peer


def _rules() -> Iterator[Timing]:
    values, correct = inputs.labelled_metrics(100_000, 13)
    bins = discretise(values)[0]
    settings: dict[str, Any] = {
        "depth": 3,
        "match_gini": 0.4,
        "non_match_gini": 0.1,
        "min_support": 50,
        "class_weight": 1000,
    }
    (seconds, regions), (peer, expected) = timed_by_turns(
        2,
        lambda: search(bins, correct, **settings),
        lambda: peers.stump_search(bins, correct, **settings),
    )
    np.testing.assert_equal(regions, expected)
    yield "rules", "scikit-learn stumps", seconds, peer


def _evidence() -> Iterator[Timing]:
    corpus, vocabulary = inputs.linked_corpus(200_000), np.arange(100, 20_100)
    entities = np.arange(len(corpus.pages))
    words = np.array([f"w{n}" for n in range(100_000)], object)
    strings = [" ".join(words[corpus.tokens[at - 128 : at + 128]]) for at in corpus.links[:, 0]]
    owner = np.repeat(entities, np.diff(corpus.link_offsets))
    (seconds, counts), (peer, expected) = timed_by_turns(
        2,
        lambda: count_windows(corpus, entities, vocabulary, len(words), 256),
        lambda: peers.count_strings(strings, owner, list(words[vocabulary])),
    )
    np.testing.assert_equal((counts[: expected.shape[0]] != expected).nnz, 0)
    yield "evidence", "CountVectorizer", seconds, peer


def _dca_epoch() -> Iterator[Timing]:
    data = Tensors(inputs.workload(200, _DIMENSIONS), torch.device("cpu"))
    torch.manual_seed(0)
    first = DCALinker(_DIMENSIONS, dropout=0, type_dropout=0)

    def epoch(function: Any) -> float:
        linker = copy.deepcopy(first)
        optimiser = torch.optim.Adam(linker.parameters(), 2e-4, fused=True)
        return function(linker, data, data.workload.documents(), optimiser)

    (seconds, loss), (peer, expected) = timed_by_turns(
        3, lambda: epoch(train_epoch), lambda: epoch(peers.dca_loop_epoch)
    )
    np.testing.assert_allclose(loss, expected, rtol=1e-3)
    yield "dca_epoch", "loop over mentions", seconds, peer


def _extract() -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as scratch:
        dump = inputs.real_wikitext(8, Path(scratch, "dump.xml.bz2"))
        ours, theirs = Path(scratch, "ours"), Path(scratch, "theirs")
        command = "from wikiextractor.WikiExtractor import main; main()"
        options = ("--links", "--no-templates", "--processes", "1", "-q", "-o", theirs)
        (seconds, _), (peer, _) = timed_by_turns(
            5, lambda: extract(dump, ours), lambda: run_python(command, dump, *options)
        )
        articles = sum(path.read_bytes().count(b"<doc ") for path in theirs.glob("*/*"))
        np.testing.assert_equal(header(ours)["pages"], articles)
        yield "extract", "wikiextractor", seconds, peer


def compare_speed(out: Path) -> None:
    """Write each stage's time beside its peer's. Raises AssertionError if their results differ."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    rows = []
    with threadpool_limits(1):
        for stages in (_risk_steps, _rules, _evidence, _dca_epoch, _extract):
            for stage, peer, ours_s, peer_s in stages():
                rows.append(
                    {
                        "stage": stage,
                        "peer": peer,
                        "ours_s": ours_s,
                        "peer_s": peer_s,
                        "ratio": peer_s / ours_s,
                    }
                )
                log.info("%s", rows[-1])
    write_csv(rows, list(rows[0]), out)
