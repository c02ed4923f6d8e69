"""Keys and values of the tokens decoded so far."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from seqkit.kernels.attention import CacheScope, Heads, attend_cached, cached_attention_weights
from seqkit.kernels.packed import Packing
from seqkit.layers.stack import Attend, Stack


def attend_to_source(
    memories: list[Tensor], heads: Heads, scope: CacheScope, weights: list[Tensor] | None
) -> list[Attend]:
    """For one step of decoding, each block's attention to its keys and values of the source.

    `weights` gets `(hypotheses, longest source)` from the last block but one.
    """

    def attend(block: int, queries: Tensor) -> Tensor:
        if weights is not None and block == max(0, len(memories) - 2):
            weights.append(cached_attention_weights(queries, memories[block], heads, scope))
        return attend_cached(queries, memories[block], heads, scope)

    return [partial(attend, block) for block in range(len(memories))]


class _LayerCache:
    """One layer's rows. They are only ever appended, and the memory doubles when it runs out."""

    def __init__(self, rows: Tensor, heads: Heads) -> None:
        self.rows, self.heads, self.used = rows, heads, 0

    def append(self, projected: Tensor) -> Tensor:
        """Keep the keys and values of `(tokens, 3 * inner)`, and pass it on."""
        end = self.used + len(projected)
        if end > len(self.rows):
            larger = self.rows.new_empty(2 * end, self.rows.shape[1])
            larger[: self.used] = self.rows[: self.used]
            self.rows = larger
        self.rows[self.used : end] = projected[:, self.heads.inner :]
        self.used = end
        return projected

    def attend(self, projected: Tensor, scope: CacheScope) -> Tensor:
        self.append(projected)
        return attend_cached(projected, self.rows, self.heads, scope)


@dataclass(frozen=True)
class History:
    """What each hypothesis has seen. It lists its ancestors' rows, so reordering copies no keys or values."""

    caches: list[_LayerCache]
    scope: CacheScope

    @staticmethod
    def begin(
        stack: Stack, prompts: Packing, dtype: torch.dtype, capacity: int
    ) -> tuple[list[Attend], "History"]:
        """The history of `prompts`, which may be empty, once the stack has run with these functions."""
        heads, device = stack.config.attention, prompts.offsets.device
        # One block, which goes back to the system whole instead of leaving holes in the heap.
        block = torch.empty(len(stack.blocks), capacity, 2 * heads.inner, dtype=dtype, device=device)
        caches = [_LayerCache(rows, heads) for rows in block]
        attend = stack.within(prompts)[0]
        recording = [partial(lambda cache, projected: attend(cache.append(projected)), c) for c in caches]
        return list(recording), History(caches, CacheScope.of(prompts))

    def extend(self, stack: Stack) -> tuple[list[Attend], "History"]:
        """Like `begin`, for one more token of each hypothesis."""
        rows, counts, _ = self.scope
        newest = torch.arange(self.caches[0].used, self.caches[0].used + len(rows), device=rows.device)
        bias = stack.position_bias(-rows.shape[1], 0) if stack.position_bias else None
        scope = CacheScope(torch.cat([rows, newest[:, None]], dim=1), counts + 1, bias)
        return [partial(cache.attend, scope=scope) for cache in self.caches], History(self.caches, scope)

    def select(self, index: Tensor) -> "History":
        return History(self.caches, self.scope.select(index))

    @property
    def dtype(self) -> torch.dtype:
        return self.caches[0].rows.dtype
