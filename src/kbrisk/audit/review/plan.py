"""The sampling plan: links are drawn, in one or more rounds, from strata of a fixed order.

Before any verdict, the links are put in order of risk and cut into `BANDS` equal bands, safest
first. A stratum is a run of bands. Later rounds keep the strata, and draw from what is left.
"""

import base64
import hashlib
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

from kbrisk.documents import Mention

BANDS = 100
NOT_SAMPLED = -1
MAX_SEED = 2**32 - 1
# The numbers of strata, each with the smallest first round that gets it. With fewer than five, a
# later round cannot be aimed at the safe links.
_STRATA = {50: 400, 20: 200, 10: 100, 5: 20, 1: 0}
STRATA_TO_ESTIMATE = 20  # at most
_ROUND = re.compile(r"; seed (\d{1,10}) drew((?: \d{1,9})+)")
_RECORD = re.compile(
    r"(stratum \d{1,2}|link \w{12}) of (\d{1,7}) links, file (\w+), order (\w+)"
    rf"((?:{_ROUND.pattern})+)",
    re.ASCII,
)


class Round(NamedTuple):
    """One draw."""

    seed: int
    sampled: tuple[int, ...]  # how many links of each stratum


def fingerprint(content: bytes) -> str:
    """A short name for some content."""
    return hashlib.sha256(content).hexdigest()[:12]


def bands_of(risk: np.ndarray) -> np.ndarray:
    """(links,) each link's band."""
    band = np.empty(len(risk), np.uint8)
    band[np.argsort(risk, kind="stable")] = np.arange(len(risk)) * BANDS // len(risk)
    return band


def strata_for(size: int, to_accept: bool) -> int:
    """How many strata a first round of this size has.

    Acceptance may end after any stratum, so more of them give it more chances. An estimate gains
    nothing from that many, and pays for each one's unknown variance.
    """
    most = next(strata for strata, least in _STRATA.items() if size >= least)
    return most if to_accept else min(most, STRATA_TO_ESTIMATE)


@lru_cache(2)  # a further round draws the earlier ones again
def _shuffled(links: int, seed: int, number: int) -> np.ndarray:
    # NumPy keeps RandomState's numbers the same in all versions, so a draw can be repeated.
    return np.random.RandomState([seed, number]).permutation(links)


def _runs(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Runs of consecutive numbers, one after another."""
    return np.arange(lengths.sum()) + np.repeat(firsts - lengths.cumsum() + lengths, lengths)


@dataclass(frozen=True)
class Plan:
    """All that is needed to weigh a sample's links."""

    file: str  # the fingerprint of the links
    order: str  # and of their bands
    links: int
    strata: int
    rounds: tuple[Round, ...] = ()

    def stratum(self, band: np.ndarray) -> np.ndarray:
        """The stratum of each band."""
        return (np.arange(BANDS) * self.strata // BANDS).take(band)

    @cached_property
    def band_sizes(self) -> np.ndarray:
        """(bands,) how many links each has."""
        return np.diff(-(-np.arange(BANDS + 1) * self.links // BANDS))

    @cached_property
    def sizes(self) -> np.ndarray:
        """(strata,) how many links each has."""
        return self.band_sizes.reshape(self.strata, -1).sum(axis=1)

    @cached_property
    def sampled(self) -> np.ndarray:
        """(rounds, strata) how many links were sampled."""
        return np.array([round.sampled for round in self.rounds], int).reshape(-1, self.strata)

    @cached_property
    def totals(self) -> np.ndarray:
        """(strata,) how many links were sampled in all rounds."""
        return self.sampled.sum(axis=0)

    @property
    def left(self) -> np.ndarray:
        """(rounds, strata) how many links no earlier round drew."""
        return self.sizes - (self.sampled.cumsum(axis=0) - self.sampled)

    def with_round(self, seed: int, sampled: np.ndarray) -> "Plan":
        """The plan with one more round."""
        return replace(self, rounds=(*self.rounds, Round(seed, tuple(sampled.tolist()))))

    def includes(self, other: "Plan") -> bool:
        """Whether another plan is this one, or this one's first rounds."""
        return replace(self, rounds=self.rounds[: len(other.rounds)]) == other

    def draw(self, band: np.ndarray) -> np.ndarray:
        """(links,) the round that draws each link, counted from 0, or NOT_SAMPLED."""
        stratum, sampled_in = self.stratum(band).astype(np.uint8), np.full(self.links, NOT_SAMPLED)
        for number, (seed, counts) in enumerate(self.rounds):
            shuffled = _shuffled(self.links, seed, number)
            left = shuffled[sampled_in[shuffled] == NOT_SAMPLED]
            left = left[np.argsort(stratum[left], kind="stable")]
            firsts = np.searchsorted(stratum[left], np.arange(self.strata))
            sampled_in[left[_runs(firsts, np.array(counts))]] = number
        return sampled_in

    def record(self, stratum: int) -> str:
        """What a link of the last round keeps under `drawn`. It tells the whole plan."""
        rounds = (
            f"; seed {seed} drew {' '.join(map(str, sampled))}" for seed, sampled in self.rounds
        )
        head = f"stratum {stratum + 1} of {self.links} links, file {self.file}, order {self.order}"
        return head + "".join(rounds)

    def unpack_bands(self, packed: object) -> np.ndarray | None:
        """The bands that `pack_bands` wrote, if they are this plan's."""
        try:
            content = zlib.decompressobj().decompress(base64.b64decode(str(packed)), self.links)
        except (ValueError, zlib.error):
            return None
        return np.frombuffer(content, np.uint8) if fingerprint(content) == self.order else None


def pack_bands(band: np.ndarray) -> str:
    """Every link's band as text, so that the order outlives the model that gave it."""
    return base64.b64encode(zlib.compress(band.tobytes())).decode()


def _stratum_in(code: str, strata: int) -> int:
    return int(fingerprint(code.encode()), 16) % strata


def without_stratum(record: str, place: str) -> str:
    """A link's record, with a code in place of its stratum. Only the code's hash tells that."""
    parsed = parse_record(record)
    assert parsed, record
    plan, stratum = parsed
    codes = (fingerprint(f"{place} {n}".encode(errors="replace")) for n in count())
    code = next(code for code in codes if _stratum_in(code, plan.strata) == stratum)
    return f"link {code}{record[record.index(' of ') :]}"


def parse_record(record: object) -> tuple[Plan, int] | None:
    """The plan and the stratum in a link's record, or None if this is something else."""
    if not (parts := _RECORD.fullmatch(str(record).strip())):
        return None
    rounds = tuple(
        Round(int(seed), tuple(map(int, sampled.split())))
        for seed, sampled in _ROUND.findall(parts[5])
    )
    plan = Plan(parts[3], parts[4], int(parts[2]), len(rounds[0].sampled), rounds)
    word, number = parts[1].split()
    stratum = int(number) - 1 if word == "stratum" else _stratum_in(number, plan.strata)
    possible = (
        plan.strata in _STRATA
        and plan.links >= plan.strata > stratum >= 0
        and all(len(sampled) == plan.strata and seed <= MAX_SEED for seed, sampled in rounds)
        and min(rounds[0].sampled) > 0
        and (plan.totals <= plan.sizes).all()
    )
    return (plan, stratum) if possible else None


def sampling_probabilities(mentions: Sequence[Mention]) -> list[float | None]:
    """Each mention's chance of being sampled in any of the rounds at hand; None if it was not."""
    records = [str(mention.extra.get("drawn")) for mention in mentions]
    parsed = {record: found for record in set(records) if (found := parse_record(record))}
    plans = sorted({plan for plan, _ in parsed.values()}, key=lambda d: (-len(d.rounds), d.rounds))
    chances = {}
    for record, (plan, stratum) in parsed.items():
        whole = next(other for other in plans if other.includes(plan))
        chances[record] = float(whole.totals[stratum] / whole.sizes[stratum])
    return [chances.get(record) for record in records]


def allocate(size: int, weights: np.ndarray, had: np.ndarray, room: np.ndarray) -> np.ndarray:
    """(strata,) `size` more links, at most `room` from each stratum.

    With the links that the strata `had`, the numbers come close to the proportions of `weights`.
    Each link goes where it cuts the variance most, so every stratum gets one before any gets two.
    """
    room = np.minimum(room, size)
    stratum = np.repeat(np.arange(len(room)), room)
    before = _runs(had, room)
    cost = np.sqrt(before * (before + 1.0)) / weights[stratum]
    return np.bincount(stratum[np.argsort(cost, kind="stable")[:size]], minlength=len(room))
