"""A sentence encoder: vectors whose cosine says how alike two texts are in meaning."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from kbrisk.ask.cache import Cache
from kbrisk.ask.pretrained import Pretrained
from kbrisk.errors import InputError

_STORED = np.dtype("<f2")


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


class Encoder:
    """A model in the layout of sentence-transformers. It is loaded only for texts that are new."""

    def __init__(self, name: str, cache: Cache) -> None:
        self.model, self.cache = Pretrained(name, "encoder"), cache

    @cached_property
    def _takes_first_token(self) -> bool:
        """Whether a text's vector is that of its first token, and not the mean of all."""
        listed = self.model.settings("modules.json") or []
        modules = {module["type"].rpartition(".")[2]: module["path"] for module in listed}
        pooling: dict[str, Any] = {}
        if "Pooling" in modules:
            pooling = self.model.settings(f"{modules['Pooling']}/config.json") or {}
        # Older files have a switch for each mode, such as pooling_mode_cls_token.
        switched = (key for key, on in pooling.items() if key.startswith("pooling_mode_") and on)
        modes = {key.split("_")[2] for key in switched} or {
            str(pooling.get("pooling_mode", "mean"))
        }
        others = (modules.keys() - {"Transformer", "Pooling", "Normalize"}) | modes - {
            "mean",
            "cls",
        }
        if others:
            raise InputError(
                f"{self.model.name}: uses {', '.join(sorted(others))}. Give --encoder a model that "
                "only pools its tokens, by their mean or by the first."
            )
        return modes == {"cls"}

    def _encode(self, texts: list[str]) -> list[bytes]:
        takes_first, (_, network) = self._takes_first_token, self.model.loaded
        batch = self.model.tokens(texts, padding=True, return_tensors="pt")
        states = network(**batch).last_hidden_state
        pooled = states[:, 0] if takes_first else (states * batch.attention_mask[..., None]).sum(1)
        return [vector.tobytes() for vector in _unit(pooled.numpy()).astype(_STORED)]

    def read(self, texts: Iterable[str], what: str) -> None:
        """Encode the texts that the cache lacks. `what` names them for the progress bar."""
        self.model.fill(self.cache, texts, self._encode, f"Encoding {what}")

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, dimensions) the unit vectors of some texts that have been read."""
        stored = self.cache.get(self.model.identity, texts)
        joined = np.frombuffer(b"".join(map(stored.__getitem__, texts)), _STORED)
        return _unit(joined.reshape(len(texts), -1).astype(np.float32))

    def rough_vectors(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, dimensions) unit sums of the tokens' own vectors, which run no layer."""
        from scipy.sparse import csr_array

        _, network = self.model.loaded
        ids = self.model.tokens(texts, add_special_tokens=False).input_ids
        table = network.get_input_embeddings().weight.numpy()
        tokens, ends = np.fromiter(chain.from_iterable(ids), int), np.cumsum([0, *map(len, ids)])
        counts = csr_array((np.ones(len(tokens), np.float32), tokens, ends), (len(ids), len(table)))
        return _unit(counts @ table)
