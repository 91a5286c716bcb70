"""torch's fused Adam, without `torch.optim.Adam`, whose first use imports a compiler for 3 s."""

from collections.abc import Iterable, Sequence

import torch
from torch.optim.adam import adam


class Adam:
    """Adam with its usual constants, over groups of parameters. `rates` has one for each group."""

    def __init__(self, groups: Sequence[Iterable[torch.Tensor]], rates: list[float]) -> None:
        self.rates = rates
        self._groups = [list(group) for group in groups]
        self._states = {  # the two moments, and the number of steps
            p: (torch.zeros_like(p), torch.zeros_like(p), p.new_zeros((), dtype=torch.float32))
            for group in self._groups
            for p in group
        }

    def zero_grad(self) -> None:
        """Forget the gradients."""
        for parameter in self._states:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Move every parameter that has a gradient."""
        for group, rate in zip(self._groups, self.rates, strict=True):
            rows = [(p, p.grad, *self._states[p]) for p in group if p.grad is not None]
            if not rows:
                continue
            parameters, gradients, first, second, steps = map(list, zip(*rows, strict=True))
            adam(
                parameters,
                gradients,
                first,
                second,
                [],
                steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )
