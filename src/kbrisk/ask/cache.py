"""What models have answered, kept so that a stopped run resumes and a repeat costs nothing."""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path

from kbrisk.ask.choices import OFF
from kbrisk.errors import InputError

_FILE = "answers-1.sqlite"
_PATIENCE = 120  # seconds, while another run writes


def _key(model: str, text: str) -> bytes:
    return hashlib.sha256(f"{len(model)} {model}{text}".encode(errors="surrogatepass")).digest()


class Cache:
    """Answers by model and input, of which only a hash is stored. Threads may share it.

    `model` is any string that changes whenever the answers would.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._lock = db, threading.Lock()
        db.execute("CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answer BLOB)")

    def get(self, model: str, texts: Iterable[str]) -> dict[str, bytes]:
        """The answers that there are to some inputs."""
        query, found = "SELECT answer FROM answers WHERE key = ?", {}
        with self._lock, self._db:
            self._db.execute("BEGIN")  # or each look-up would lock the file anew
            for text in dict.fromkeys(texts):
                if row := self._db.execute(query, [_key(model, text)]).fetchone():
                    found[text] = row[0]
        return found

    def put(self, model: str, answers: Mapping[str, bytes]) -> None:
        """Store answers by their inputs. Once this returns, no kill loses them."""
        rows = [(_key(model, text), answer) for text, answer in answers.items()]
        with self._lock, self._db:
            self._db.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", rows)

    def missing(self, model: str, texts: Iterable[str]) -> list[str]:
        """The distinct inputs that have no answer yet."""
        query = "SELECT 1 FROM answers WHERE key = ?"
        with self._lock:
            return [
                text
                for text in dict.fromkeys(texts)
                if not self._db.execute(query, [_key(model, text)]).fetchone()
            ]


def _private_file(folder: str | PathLike[str] | None) -> Path | None:
    from platformdirs import user_cache_path

    folder = folder or os.environ.get("KBRISK_CACHE") or user_cache_path("kbrisk", False)
    if folder == OFF:
        return None
    path = Path(folder, _FILE)
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600)  # the answers tell of the user's texts
    except OSError as error:
        raise InputError(
            f"{folder}: cannot hold the cache ({error.strerror}). Name another folder with "
            f"--cache, or give --cache {OFF}."
        ) from None
    return path


@contextmanager
def open_cache(folder: str | PathLike[str] | None = None) -> Iterator[Cache]:
    """The cache in a folder: by default $KBRISK_CACHE, or the user's. With OFF, nothing stays."""
    path = _private_file(folder)
    try:
        # Without a name, SQLite uses a temporary file that no kill leaves behind.
        with closing(sqlite3.connect(path or "", _PATIENCE, check_same_thread=False)) as db:
            yield Cache(db)
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{path or 'The temporary cache'}: {error}. Free some space if the disk is full, and "
            "delete this cache if it is damaged. --cache names another folder."
        ) from None
