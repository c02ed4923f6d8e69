"""Settings that say where in Weights & Biases a job is logged."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

from seqkit.errors import InputError
from seqkit.settings.base import INCIDENTAL, Settings, options


@dataclass(frozen=True, kw_only=True)
class Tracked(Settings):
    """For every job that can start a W&B run."""

    wandb: Annotated[str | None, INCIDENTAL] = None
    """Also log to this Weights & Biases project."""
    wandb_entity: Annotated[str | None, INCIDENTAL] = None
    """W&B team or user that owns the project."""
    wandb_name: Annotated[str | None, INCIDENTAL] = None
    """Name of the W&B run. Default: the name of the --out folder."""
    wandb_tags: Annotated[Sequence[str], INCIDENTAL] = field(default_factory=list)
    """Tags of the W&B run."""
    wandb_group: Annotated[str | None, INCIDENTAL] = None
    """W&B group to put the run in."""

    def __post_init__(self) -> None:
        super().__post_init__()
        # A failure in W&B only stops the logging, so what it would refuse is refused here, before the run.
        if self.wandb is None:
            for name, option in options(type(self)).items():
                if name.startswith("wandb_") and getattr(self, name):
                    raise InputError(f"{option.flag} has no effect without --wandb PROJECT. Add that.")
        elif not re.fullmatch(r"[^/\\#?%:]{1,128}", self.wandb):
            raise InputError(
                f"--wandb {self.wandb!r} is not a project name: use 1 to 128 characters, none of /\\#?%:\n"
                "Name the team with --wandb-entity."
            )
        if not all(1 <= len(tag) <= 64 for tag in self.wandb_tags):
            raise InputError("Each of --wandb-tags must have 1 to 64 characters.")
