"""Settings of `seqkit train`, one class for each kind of model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from seqkit.errors import InputError
from seqkit.settings.base import INCIDENTAL, Range
from seqkit.settings.groups import OnDevice, Reading, Threaded, Tracked

DURATIONS = ("epochs", "steps", "minutes")
"""The ways to say how long to train. They exclude each other."""


@dataclass(frozen=True, kw_only=True)
class Training(Tracked, Reading, Threaded):
    """For every kind of model."""

    # The files count towards a run's identity by their content, not by their names.
    train: Annotated[Sequence[str | Path], INCIDENTAL]
    """Files to learn from. They may be gzipped."""
    valid: Annotated[Sequence[str | Path], INCIDENTAL] = field(default_factory=list)
    """Files to validate on, laid out like the training files."""
    out: Annotated[str | Path, INCIDENTAL]
    """Folder for the model. The same command with the same folder resumes."""
    epochs: Annotated[int | None, Range(1, 1_000_000)] = None
    """Train for this many passes over the data."""
    steps: Annotated[int | None, Range(0, 10**10)] = None
    """Train for this many updates. 0 saves the model as initialised."""
    minutes: Annotated[float | None, Range(0.001, 1_000_000)] = None
    """Fit the whole schedule into this time."""
    seed: Annotated[int, Range(0, 2**32 - 1)] = 1
    """Seed of every random choice."""
    devices: Annotated[int, Range(1, 1024), INCIDENTAL] = 1
    """GPUs, or CPU processes, to train on. Only the neural kinds can use more than one."""
    wandb_artifact: Annotated[bool, INCIDENTAL] = False
    """Upload the finished model to W&B."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.train:
            raise InputError("--train needs at least one file.")
        durations = [f"--{name}" for name in DURATIONS if getattr(self, name) is not None]
        if len(durations) > 1:
            raise InputError(f"{' and '.join(durations)} each say how long to train. Give only one.")
        if self.devices > 1 and not isinstance(self, NeuralTraining):
            raise InputError("This kind trains in one process, on --threads cores. Leave out --devices.")


@dataclass(frozen=True, kw_only=True)
class NeuralTraining(OnDevice, Training):
    """For the kinds that Lightning trains."""

    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """Number format. auto is mixed bf16 where the hardware has it."""
    batch_tokens: Annotated[int | None, Range(1, 100_000_000)] = None
    """Target tokens in each update. Default: suits the model's size."""
    micro_batch_tokens: Annotated[int | None, Range(1, 100_000_000), INCIDENTAL] = None
    """Accumulate each update from parts of at most this many tokens, to save memory."""
    learning_rate: Annotated[float | None, Range(1e-09, 10)] = None
    """Peak learning rate. Default: suits the model's size."""
    warmup: Annotated[float, Range(0, 1)] = 0.05
    """Share of the schedule in which the learning rate rises."""
    weight_decay: Annotated[float | None, Range(0, 10)] = None
    """Decoupled weight decay. Default: suits the model's size."""
    dropout: Annotated[float | None, Range(0, 0.99)] = None
    """Dropout probability. Default: suits the model's size."""
    patience: Annotated[int, Range(0, 1_000_000)] = 10
    """Stop after this many validations without a gain. 0 never stops early."""
