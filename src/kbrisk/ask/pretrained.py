"""A model on the Hugging Face hub or in a folder. It brings no code and no pickles."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from kbrisk.ask.cache import Cache
from kbrisk.ask.choices import OFF
from kbrisk.errors import InputError
from kbrisk.progress import progress

log = logging.getLogger(__name__)

_CONFIG = "config.json"
_FETCHED = ["*.json", "*.txt", "*.model", "model*.safetensors"]
# Another program, or a stopped run, may have fetched only some of a model's files.
_NEEDED = {"encoder": ["model.safetensors", "modules.json"], "tagger": ["model.safetensors"]}
_CLASSES = {"encoder": "AutoModel", "tagger": "AutoModelForTokenClassification"}
_MOST_TOKENS = {"encoder": 128, "tagger": 512}
_BATCH = 768  # tokens
_COUNTED_AT_ONCE = 4096  # texts


def _batches(shortest_first: Iterable[tuple[int, str]]) -> Iterator[list[str]]:
    """Texts of like length in tokens, since padding costs as much time as text."""
    batch: list[str] = []
    for size, text in shortest_first:
        batch.append(text)
        if len(batch) * size >= _BATCH:
            yield batch
            batch = []
    if batch:
        yield batch


class Pretrained:
    """A model by its name or folder. Once it is downloaded, the hub is not asked again."""

    def __init__(self, name: str, job: str) -> None:
        self.name, self._job, self._is_folder = name, job, Path(name).is_dir()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the libraries and their HTTP client share no base class
            if isinstance(error, MemoryError | InputError):
                raise
            cause = " ".join(str(error).split())[:300]
            raise InputError(
                f"{self.name}: cannot be loaded as the {self._job}. Give --{self._job} a folder or "
                "a model on the Hugging Face hub, with safetensors weights and no code of its own, "
                f"or {OFF}. The first use of a hub's model needs the network. ({cause})"
            ) from error

    def _snapshot(self) -> Path:
        """The folder of a hub's model, which is downloaded unless it is there already."""
        from huggingface_hub import snapshot_download
        from huggingface_hub.errors import LocalEntryNotFoundError

        fetch = partial(snapshot_download, self.name, allow_patterns=_FETCHED)
        with suppress(LocalEntryNotFoundError):
            folder = Path(fetch(local_files_only=True))
            if all((folder / name).exists() for name in _NEEDED[self._job]):
                return folder
        log.info(f"Fetching the {self._job}, {self.name}, from the Hugging Face hub.")
        return Path(fetch())

    @cached_property
    def _folder(self) -> Path:
        with self._explained():
            folder = Path(self.name) if self._is_folder else self._snapshot()
            if not (folder / _CONFIG).is_file():
                raise FileNotFoundError(f"It has no {_CONFIG}.")
        return folder

    @cached_property
    def identity(self) -> str:
        """What changes when the model does. It takes no torch to tell."""
        if not self._is_folder:
            return f"{self._job} {self.name} {self._folder.name}"  # which is its revision
        files = [path for path in sorted(self._folder.resolve().rglob("*")) if path.is_file()]
        states = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        return f"{self._job} {hashlib.sha256(ascii(states).encode()).hexdigest()}"

    def settings(self, name: str) -> Any:
        """What one of its JSON files holds; None if it has no such file."""
        with self._explained():
            path = self._folder / name
            return json.loads(path.read_bytes()) if path.exists() else None

    @cached_property
    def loaded(self) -> tuple[Any, Any]:
        """Its tokenizer and its network."""
        log.info(f"Loading the {self._job}, {self.name}.")
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        how: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        with self._explained():
            tokenizer = transformers.AutoTokenizer.from_pretrained(self._folder, **how)
            network, loaded = getattr(transformers, _CLASSES[self._job]).from_pretrained(
                self._folder, use_safetensors=True, dtype="float32", output_loading_info=True, **how
            )
            # The library would fill such weights at random. No pooler is used here.
            if lacking := sorted(key for key in loaded["missing_keys"] if "pooler" not in key):
                raise ValueError(f"It was not trained for this job, and lacks {lacking[0]}.")
        tokenizer.model_max_length = min(tokenizer.model_max_length, _MOST_TOKENS[self._job])
        return tokenizer, network.eval().requires_grad_(False)

    def tokens(self, texts: Sequence[str], **how: Any) -> Any:
        """What its tokenizer makes of the texts, each cut to the length that the network takes."""
        # It refuses lone surrogates. Their replacement keeps all offsets.
        valid = [text.encode(errors="replace").decode() for text in texts]
        return self.loaded[0](valid, truncation=True, **how)

    def fill(
        self,
        cache: Cache,
        texts: Iterable[str],
        answer: Callable[[list[str]], list[bytes]],
        what: str,
    ) -> None:
        """Have the texts answered that the cache lacks. `what` labels the progress bar."""
        missing = cache.missing(self.identity, texts)
        parts = (
            missing[n : n + _COUNTED_AT_ONCE] for n in range(0, len(missing), _COUNTED_AT_ONCE)
        )
        sizes = [len(ids) for part in parts for ids in self.tokens(part).input_ids]
        for batch in _batches(progress(sorted(zip(sizes, missing, strict=True)), what)):
            cache.put(self.identity, dict(zip(batch, answer(batch), strict=True)))
