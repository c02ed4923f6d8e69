"""Muon for the hidden matrices and AdamW for everything else, as one optimizer.

torch has both, but its Muon takes one matrix at a time and always in bfloat16. For small models on
a CPU that costs more than the gradient does.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from seqkit.kernels.workers import Workers

_MOMENTUM = 0.95
# Jordan et al. (2024): five rounds of this polynomial take every singular value close to 1.
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
_ROUNDS = 5
# Liu et al. (2025): with this typical entry in an update, Muon shares AdamW's rate and weight decay.
_UPDATE_SIZE = 0.2


class MuonAdamW(torch.optim.Optimizer):
    def __init__(
        self,
        model: nn.Module,
        rate: float,
        weight_decay: float,
        dtype: torch.dtype,
        workers: Workers,
        muon: bool = True,
    ) -> None:
        """Without `muon`, AdamW takes everything, which suits a model that was pretrained with it."""
        matrices: dict[torch.Size, list[Tensor]] = defaultdict(list)
        tables, vectors = list[Tensor](), list[Tensor]()
        for name, parameter in model.named_parameters():
            if parameter.ndim < 2:
                vectors.append(parameter)
            elif muon and ".blocks." in name:
                matrices[parameter.shape].append(parameter)
            else:
                tables.append(parameter)
        groups: list[dict[str, Any]] = [{"params": same, "muon": True} for same in matrices.values()]
        groups += [{"params": tables}, {"params": vectors, "weight_decay": 0.0}]
        defaults = {"lr": rate, "weight_decay": weight_decay, "muon": False}
        super().__init__([group for group in groups if group["params"]], defaults)
        self._dtype, self._workers = dtype, workers

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        list(self._workers.map(self._update, self.param_groups))
        return loss

    @torch.no_grad()
    def _update(self, group: dict[str, Any]) -> None:
        (self._muon if group["muon"] else self._adamw)(group["params"], group["lr"], group["weight_decay"])

    def _muon(self, matrices: list[Any], rate: float, weight_decay: float) -> None:
        grads = torch.stack([matrix.grad for matrix in matrices])
        state = self.state[matrices[0]]
        if not state:
            state["momentum"] = torch.zeros_like(grads)
        nesterov = grads.lerp_(state["momentum"].lerp_(grads, 1 - _MOMENTUM), _MOMENTUM)
        updates = orthogonalise(nesterov, self._dtype).float()
        size = _UPDATE_SIZE * max(matrices[0].shape) ** 0.5
        for matrix, update in zip(matrices, updates, strict=True):
            matrix.mul_(1 - rate * weight_decay).sub_(update, alpha=rate * size)

    def _adamw(self, parameters: list[Any], rate: float, weight_decay: float) -> None:
        states = [self.state[parameter] for parameter in parameters]
        for parameter, state in zip(parameters, states, strict=True):
            if not state:
                state.update(mean=torch.zeros_like(parameter), square=torch.zeros_like(parameter))
                state["count"] = parameter.new_zeros(())
        means, squares, counts = ([state[key] for state in states] for key in ("mean", "square", "count"))
        grads = [parameter.grad for parameter in parameters]
        options: dict[str, Any] = {
            "beta1": 0.9,
            "beta2": 0.98,
            "eps": 1e-9,
            "amsgrad": False,
            "maximize": False,
        }
        adamw(
            parameters,
            grads,
            means,
            squares,
            [],
            counts,
            fused=True,
            lr=rate,
            weight_decay=weight_decay,
            **options,
        )


def orthogonalise(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """For `(count, rows, columns)`: the same singular vectors, with singular values near 1."""
    a, b, c = _NEWTON_SCHULZ
    tall = matrices.shape[1] > matrices.shape[2]
    norms = torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True)
    values = (matrices / (norms + 1e-20)).to(dtype)
    for _ in range(_ROUNDS):
        gram = values.mT @ values if tall else values @ values.mT
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal(dim1=1, dim2=2).add_(a)
        values = values @ factor if tall else factor @ values
    return values
