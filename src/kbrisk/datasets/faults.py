"""A count of one kind of fault in an input, for one message about them all."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

_EXAMPLES = 20  # faults that are examined for a cause


@dataclass
class Faults:
    """How many there are, the first, and what would explain them."""

    count: int = 0
    first: str = ""
    causes: Counter[str] = field(default_factory=Counter)

    def add(self, message: str, causes: Callable[[], list[str]] = list) -> None:
        """Count one more. Its `causes` are worked out only if it is among the first."""
        self.count += 1
        self.first = self.first or message
        if self.count <= _EXAMPLES:
            self.causes.update(causes())

    def cause(self) -> str:
        """A sentence on the mistake that explains most of them, if there is one."""
        for cause, times in self.causes.most_common(1):
            if times >= 0.8 * min(self.count, _EXAMPLES):
                return f" Probably {cause}."
        return ""
