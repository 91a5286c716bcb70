"""Making a neural linker, afresh or from stored weights."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import torch

from kbrisk.io.store import Record
from kbrisk.study.linkers.layers import NeuralLinker

# Stored linkers name their module. It is imported only when asked for, so that editing one linker
# does not rerun the jobs of the others.
_CLASSES = {"local": "LocalLinker", "crf": "GlobalLinker", "dca": "DCALinker"}


def _linker_class(module: str) -> type[NeuralLinker]:
    return getattr(import_module(f"kbrisk.study.linkers.{module}"), _CLASSES[module])


def known_linkers() -> dict[str, type[NeuralLinker]]:
    """Every linker that a study can train, by its module."""
    return {module: _linker_class(module) for module in _CLASSES}


def build(module: str, dimensions: int, settings: dict[str, Any]) -> NeuralLinker:
    """An untrained linker of one of this package's modules, for vectors of that many dimensions."""
    return _linker_class(module)(dimensions, **settings)


@dataclass
class StoredLinker(Record, kind="StoredLinker"):
    """A trained linker as plain arrays, with what `build` needs to make it again."""

    module: str
    settings: dict[str, Any]
    weights: dict[str, np.ndarray]
    documents: np.ndarray  # the numbers of those that it was trained on

    def on(self, device: torch.device) -> NeuralLinker:
        """A fresh copy of the linker on a device, ready to link."""
        dimensions = len(self.weights["context.A"])
        linker = build(self.module, dimensions, self.settings)
        weights = {name: torch.from_numpy(array) for name, array in self.weights.items()}
        # A stored DCA that does not say which types it was trained on uses them all.
        linker.load_state_dict(dict(linker.named_buffers()) | weights)
        return linker.to(device).eval()
