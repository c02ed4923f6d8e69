"""Keys and values of the tokens decoded so far."""

from torch import Tensor

from seqkit.kernels.attention import CacheScope, Heads, attend_cached


class LayerCache:
    """One layer's rows. They are only ever appended: a hypothesis lists its ancestors' rows, so
    reordering a beam copies no keys or values."""

    def __init__(self, rows: Tensor, heads: Heads) -> None:
        """`rows` is `(capacity, 2 * inner)` of unused memory; it is doubled when it runs out."""
        self.rows, self.heads, self.used = rows, heads, 0

    def attend(self, projected: Tensor, scope: CacheScope) -> Tensor:
        """Append the keys and values of `(hypotheses, 3 * inner)`, then attend from its queries."""
        end = self.used + len(projected)
        if end > len(self.rows):
            larger = self.rows.new_empty(2 * end, self.rows.shape[1])
            larger[: self.used] = self.rows[: self.used]
            self.rows = larger
        self.rows[self.used : end] = projected[:, self.heads.inner :]
        self.used = end
        return attend_cached(projected, self.rows, self.heads, scope)
