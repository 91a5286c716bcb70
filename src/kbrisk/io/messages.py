"""Warnings that list the places in a user's file that they are about."""

import logging
from collections.abc import Sequence

log = logging.getLogger(__name__)

_LISTED = 100  # places, per warning


def warn_of(places: Sequence[str], problem: str) -> None:
    """Say how many places have a problem, and list the first."""
    if places:
        log.warning(f"{problem} ({len(places):,} in all):")
    for place in places[:_LISTED]:
        log.warning(f"  {place}")
