"""How long a run lasts, how far along it is, and the learning rate there."""

import time
from dataclasses import dataclass

# The rate is flat after warm-up, and falls to zero over this last share of the run.
_DECAY_SHARE = 0.7


@dataclass
class Position:
    """Where a run stands. With the seed, it decides the next batch and its dropout."""

    step: int = 0
    epoch: int = 0
    batch: int = 0
    """Batches done in this epoch."""
    tokens: int = 0
    progress: float = 0.0
    """The share of the schedule that is done."""


@dataclass(frozen=True)
class Schedule:
    """Exactly one of `steps`, `tokens` and `seconds` is set."""

    warmup: float
    steps: int | None = None
    tokens: int | None = None
    seconds: float | None = None

    def rate(self, progress: float) -> float:
        """The share of the peak learning rate."""
        rising = progress / self.warmup if self.warmup else 1.0
        return max(0.0, min(1.0, rising, (1 - progress) / _DECAY_SHARE))


class Clock:
    """Turns time into progress, so that a timed run ends when its time does."""

    def __init__(self, seconds: float, started: float, progress: float) -> None:
        """`started` is when the command began, on `time.monotonic`; `progress` is where it resumes."""
        self._origin, self._first = time.monotonic(), progress
        left = seconds * (1 - progress)
        # Preparing the data counts, but a very short run still gets half its time for learning.
        self._span = max(left - (self._origin - started), left / 2)

    def progress(self, reserved: float) -> float:
        """The share done, if `reserved` seconds are kept for the last validation and for saving."""
        span = max(self._span - reserved, self._span / 2)
        return min(1.0, self._first + (1 - self._first) * (time.monotonic() - self._origin) / span)
