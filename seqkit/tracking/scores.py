"""Adding test scores to the W&B run that trained a model."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

from seqkit.errors import InputError
from seqkit.settings import Evaluate
from seqkit.settings.groups import Tracked
from seqkit.tracking.run import METRICS, WANDB_PLACE, Run

# W&B shows this many rows of a table.
_MOST_MISTAKES = 10_000


class Result(Protocol):
    """May also have `mistakes`: the names of columns, and a list of rows."""

    def as_dict(self) -> dict[str, Any]: ...


R = TypeVar("R", bound=Result)


def with_wandb(job: Evaluate, measure: Callable[[], R]) -> R:
    """Return what `measure` does and, with --wandb, log it. A missing run is found before the work."""
    if not job.wandb:
        return measure()
    folder = Path(job.model, "run")
    place = _place(folder, job.wandb)
    result = measure()
    step = _last_step(folder / METRICS)
    with Run(job.model, place, kind=None) as run:
        run.log(step, dict(_numbers("test", result.as_dict())))
        run.record_choices({"test": [str(path) for path in job.test]})
        mistakes: tuple[Sequence[str], Sequence[Sequence[Any]]] | None = getattr(result, "mistakes", None)
        if mistakes:
            run.table("test/mistakes", step, mistakes[0], mistakes[1][:_MOST_MISTAKES])
    return result


def _place(folder: Path, project: bool | str) -> Tracked:
    if not folder.is_dir():
        raise InputError(
            f"--wandb adds the scores to a training run, and {folder} does not exist. "
            "Give --model the --out folder of that run."
        )
    path = folder / WANDB_PLACE
    if not path.exists():
        if project is True:
            raise InputError(f"{folder} names no W&B project. Give one, as in --wandb PROJECT.")
        return Tracked(wandb=str(project))
    try:
        place = Tracked(**json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged. Delete it, and give --wandb PROJECT.") from None
    if project not in (True, place.wandb):
        raise InputError(f"The training run is in the W&B project {place.wandb!r}. Give --wandb by itself.")
    return place


def _last_step(log: Path) -> int:
    for line in reversed(log.read_bytes().splitlines() if log.exists() else []):
        with suppress(ValueError, KeyError, TypeError):  # A kill can cut a line short.
            return int(json.loads(line)["step"])
    return 0


def _numbers(name: str, value: Any) -> Iterator[tuple[str, float]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _numbers(f"{name}/{key}", inner)
    elif isinstance(value, int | float):
        yield name, value
