"""The small layers at the top of a tagger or classifier."""

from torch import nn


class FloatLinear(nn.Linear):
    """Stays float32 at every precision.

    It starts uninitialised, so a size in a damaged config takes no memory before the weights refute it.
    """

    def reset_parameters(self) -> None:
        pass
