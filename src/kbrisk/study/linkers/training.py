"""Training a neural linker."""

import copy
import logging
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch

from kbrisk.devices import choose_device
from kbrisk.documents import TRAIN, VALIDATION
from kbrisk.errors import InputError
from kbrisk.study.linkers.decoding import decode
from kbrisk.study.linkers.layers import NeuralLinker, Tensors, hinge_loss
from kbrisk.study.linkers.stored import StoredLinker, build
from kbrisk.study.linkers.workload import Workload

log = logging.getLogger(__name__)


def train_epoch(
    linker: NeuralLinker,
    data: Tensors,
    documents: list[np.ndarray],
    optimiser: torch.optim.Optimizer,
) -> float:
    """Take one step per document, with its gold links as the earlier links. Gives the mean loss."""
    linker.train()
    total = 0.0
    for document in documents:
        rows = torch.from_numpy(document).to(data.device)
        gold = torch.from_numpy(data.workload.gold[document]).to(data.device)
        scores, _ = linker(data, linker.attend(data, rows, gold))
        loss = hinge_loss(scores, gold)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        linker.combiner.shrink()
        total += loss.item()
    return total / len(documents)


def _choose_documents(workload: Workload, percent: int, rng: np.random.Generator) -> np.ndarray:
    """The numbers of a random share, rounded up, of the training documents that can teach."""
    usable = np.unique(workload.doc[(workload.split == TRAIN) & (workload.gold >= 0)])
    if not len(usable):
        raise InputError(
            "No training mention has its gold entity among its candidates. "
            "Check that the dump, the aliases and the data set use the same titles."
        )
    return rng.permutation(usable)[: math.ceil(len(usable) * percent / 100)]


def _adam(linker: NeuralLinker, rate: float, attention_rate: float) -> torch.optim.Adam:
    """Adam with one learning rate for the combiner, and another for all else."""
    others = [p for name, p in linker.named_parameters() if not name.startswith("combiner")]
    groups = [
        {"params": linker.combiner.parameters(), "lr": rate},
        {"params": others, "lr": attention_rate},
    ]
    return torch.optim.Adam(groups, fused=True)


@torch.no_grad()
def _zero_untrained(optimiser: torch.optim.Adam) -> None:
    """Zero each parameter outside the combiner that has had no gradient.

    Its feature was absent from the source, as earlier links are from documents of one mention. The
    combiner's weights for that feature are still random, so it must be absent from targets too.
    """
    for parameter in optimiser.param_groups[1]["params"]:
        if not optimiser.state[parameter]["exp_avg_sq"].any():
            parameter.zero_()


def train(
    workload: Workload,
    module: str,
    *,
    model: dict[str, Any],
    epochs: int,
    rate: float,
    attention_rate: float,
    decay: float,
    evaluate_every: int,
    patience: int,
    percent: int = 100,
    seed: int = 0,
    device: str = "cpu",
) -> StoredLinker:
    """Train on a share of the training documents, and keep the best weights on validation.

    `model` holds the linker's own settings. `rate` is the combiner's learning rate. Both rates fall
    to `decay` times their value by the last epoch. Training stops early once `patience`
    evaluations in a row are worse than the best.
    """
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    data = Tensors(workload, choose_device(device))
    linker = build(module, workload.word_vectors.shape[1], model).to(data.device)
    chosen = _choose_documents(workload, percent, rng)
    documents = [
        rows
        for rows in workload.documents(TRAIN, linker.chunk)
        if workload.doc[rows[0]] in chosen and (workload.gold[rows] >= 0).any()
    ]
    rows = np.concatenate(documents)
    has_rival = (workload.candidates[rows] >= 0).sum(1) > 1
    teaching = rows[has_rival & (workload.gold[rows] >= 0)]
    linker.note_training_mentions(data, torch.from_numpy(teaching).to(data.device))
    gold = workload.gold[workload.split == VALIDATION]
    optimiser = _adam(linker, rate, attention_rate)
    decay_per_epoch = decay ** (1 / max(epochs - 1, 1))

    best_weights: dict[str, torch.Tensor] = {}
    most_right = -1
    evaluations_since_best = 0
    slots = None  # each evaluation's links are the next one's guess
    for epoch in range(1, epochs + 1):
        shuffled = [documents[n] for n in rng.permutation(len(documents))]
        loss = train_epoch(linker, data, shuffled, optimiser)
        if epoch == 1:
            _zero_untrained(optimiser)
        for group in optimiser.param_groups:
            group["lr"] *= decay_per_epoch
        if epoch % evaluate_every != 0 and epoch < epochs:
            continue
        predictions, _ = decode(linker, data, VALIDATION, slots)
        slots = predictions.slot
        right = int((slots == gold).sum())
        log.info("epoch %d: loss %.6f, validation %.4f", epoch, loss, right / max(len(gold), 1))
        if right >= most_right:
            best_weights = copy.deepcopy(linker.state_dict())
            most_right = right
            evaluations_since_best = 0
        else:
            evaluations_since_best += 1
        if evaluations_since_best >= patience:
            break
    weights = {name: tensor.cpu().numpy() for name, tensor in best_weights.items()}
    return StoredLinker(module, model, weights, chosen)


def train_linker(workload: Path, settings: dict[str, Any], out: Path) -> None:
    """Train a linker on a stored workload, and store it. `settings` are `train`'s arguments."""
    train(Workload.load(workload), **settings).save(out, [workload])
