"""Sequences that may be larger than memory."""

import pickle
import tempfile
import weakref
from bisect import bisect_right
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from operator import eq, itemgetter
from typing import IO, Any, TypeVar

import numpy as np

T = TypeVar("T")

BLOCK = 1 << 17  # bytes, roughly, that are written and read together
BLOCKS_IN_MEMORY = 512


class Computed(Sequence[T]):
    """A sequence whose items are made from their numbers, each time that they are asked for."""

    def __init__(self, length: int, item: Callable[[int], T]) -> None:
        self._numbers, self._item = range(length), item

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._numbers[index]
        return list(map(self._item, chosen)) if isinstance(chosen, range) else self._item(chosen)

    def __iter__(self) -> Iterator[T]:
        return map(self._item, self._numbers)


class Spool(Sequence[T]):
    """A list that keeps its recently used items in memory, and the others in a temporary file.

    An item may thus come back as a copy: its `id()` means nothing, and a change to it lasts only
    through `changing`. Going through it in order is cheap, and so is `taken`.

    The file has no name, so nothing else reads or writes its pickles, and no kill leaves it behind.
    """

    def __init__(self, size: Callable[[T], int], items: Iterable[T] = ()) -> None:
        """`size` gives roughly the bytes that an item takes in memory."""
        self._size, self._length, self._bytes, self._room = size, 0, 0, 0
        self._firsts: list[int] = []  # the number of each block's first item
        self._held: OrderedDict[int, list[T]] = OrderedDict()  # the last used comes last
        self._saved: dict[int, int] = {}  # where the blocks that have not changed since are
        self.extend(items)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the spool)
        weakref.finalize(self, file.close)
        return file

    def _hold(self, number: int, block: list[T]) -> None:
        self._held[number] = block
        if len(self._held) > BLOCKS_IN_MEMORY:
            oldest, items = self._held.popitem(last=False)
            if oldest not in self._saved:
                self._saved[oldest] = self._file.seek(0, 2)
                try:
                    pickle.dump(items, self._file, pickle.HIGHEST_PROTOCOL)
                    self._file.flush()
                except OSError as error:
                    error.filename = f"{tempfile.gettempdir()} (TMPDIR)"
                    raise

    def _block(self, number: int) -> list[T]:
        if number in self._held:
            self._held.move_to_end(number)
        else:
            self._file.seek(self._saved[number])
            self._hold(number, pickle.load(self._file))
        return self._held[number]

    def append(self, item: T) -> None:
        """Add an item at the end."""
        if self._room <= 0:
            self._hold(len(self._firsts), [])
            self._firsts.append(self._length)
            self._room = BLOCK
        last, size = len(self._firsts) - 1, self._size(item)
        self._block(last).append(item)
        self._saved.pop(last, None)
        self._length += 1
        self._bytes += size
        self._room -= size

    def extend(self, items: Iterable[T]) -> None:
        """Add items at the end."""
        for item in items:
            self.append(item)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        chosen = range(self._length)[index]
        if isinstance(chosen, range):
            return [self[number] for number in chosen]
        block = bisect_right(self._firsts, chosen) - 1
        return self._block(block)[chosen - self._firsts[block]]

    def __iter__(self) -> Iterator[T]:
        for number in range(len(self._firsts)):
            yield from self._block(number)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(eq, self, other))

    def changing(self) -> Iterator[T]:
        """The items, each of which may be changed until the next is taken."""
        for number in range(len(self._firsts)):
            block = self._block(number)
            self._saved.pop(number, None)
            yield from block

    def taken(self, numbers: Sequence[int] | np.ndarray) -> Iterator[T]:
        """The items with those numbers, in that order. Each block is read once."""
        numbers = np.asarray(numbers, int)
        if len(self._firsts) <= BLOCKS_IN_MEMORY or (np.diff(numbers) >= 0).all():
            yield from map(self.__getitem__, map(int, numbers))
            return
        # A distribution sort. A bucket is a stretch of the result that fits in memory.
        at_once = max(BLOCK * BLOCKS_IN_MEMORY * self._length // self._bytes, 1)
        mean = self._bytes // self._length
        pieces = Spool[list[tuple[int, T]]](lambda piece: mean * len(piece))
        pieces_of: dict[int, list[int]] = defaultdict(list)
        placed = ((place, self[numbers[place]]) for place in map(int, np.argsort(numbers)))
        while some := list(islice(placed, at_once)):
            by_bucket = defaultdict(list)
            for place, item in some:
                by_bucket[place // at_once].append((place, item))
            for bucket, piece in by_bucket.items():
                pieces_of[bucket].append(len(pieces))
                pieces.append(piece)
        for bucket in sorted(pieces_of):
            whole = [item for piece in pieces_of[bucket] for item in pieces[piece]]
            yield from map(itemgetter(1), sorted(whole, key=itemgetter(0)))


def changing(items: Sequence[T]) -> Iterator[T]:
    """`Spool.changing`, for a list too."""
    return items.changing() if isinstance(items, Spool) else iter(items)


def taken(items: Sequence[T], numbers: Sequence[int] | np.ndarray) -> Iterator[T]:
    """`Spool.taken`, for a list too."""
    return items.taken(numbers) if isinstance(items, Spool) else (items[n] for n in numbers)


def rough_size(value: Any) -> int:
    """About the bytes that plain data takes in memory. A list of objects goes by its first."""
    if type(value) is list and value and type(value[0]) in (dict, list):
        return len(value) * rough_size(value[0])
    if not isinstance(value, dict | list | tuple):
        return 60 + (len(value) if isinstance(value, str) else 0)
    size = 80 * len(value)
    for item in value.values() if isinstance(value, dict) else value:
        if (kind := type(item)) is str:
            size += len(item)
        elif kind is list or kind is dict:
            size += rough_size(item)
    return size
