"""Settings of `seqkit analyze`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated

from seqkit.errors import InputError
from seqkit.settings.base import Range
from seqkit.settings.commands import Scoring, Translating
from seqkit.settings.groups import Parallel, Tracked
from seqkit.settings.search import WIDEST_BEAM, Search


@dataclass(frozen=True, kw_only=True)
class Analyze(Tracked, Scoring, Translating, Parallel):
    """Tell whether the search or the model is at fault for a translator's errors, in an HTML report."""

    test: Sequence[str | Path]
    """SOURCE and REFERENCE files, or one TSV, CSV or JSONL file."""
    out: str | Path
    """Folder for report.html and sentences.jsonl."""
    valid: Sequence[str | Path] = field(default_factory=list)
    """Pairs to run the sweep on, laid out like --test. Without them it is tuned on the test set."""
    train: Sequence[str | Path] = field(default_factory=list)
    """The training pairs, to look for leaks, duplicates, misalignment and unseen words."""
    compare_model: str | Path | None = None
    """A second model, to translate the same lines with the same search."""
    compare_output: str | Path | None = None
    """Another system's translations of the test set, one on each line."""
    sweep: bool = True
    """Try other beam widths and alphas, and recommend one if it is significantly better."""
    sweep_beams: Annotated[Sequence[int], Range(1, WIDEST_BEAM)] = (1, 2, 4, 8)
    """Widths for the sweep, besides --beam. The widest is also tried without pruning."""
    sweep_alphas: Annotated[Sequence[float], Range(0, 10)] = (0.0, 0.35, 0.7, 1.0)
    """Alphas for the sweep, besides --alpha."""
    sweep_lines: Annotated[int, Range(1, 10**9)] = 1000
    """The sweep takes a random sample of this many lines, if there are more."""
    wide_beam: Annotated[int | None, Range(0, WIDEST_BEAM)] = None
    """Width of the unpruned search that looks for higher scores. 0 skips it. Default: 8 times --beam,
    and at least 32."""
    wide_lines: Annotated[int | None, Range(1, 10**9)] = None
    """The wide beam takes a random sample of this many lines. Default: a tenth of them, at least 50."""
    details: Annotated[int, Range(0, 1000)] = 20
    """Errors for which the report also shows the attention map and the beam that lost the reference."""
    split: bool = False
    """Always off: here a line is one segment."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.test:
            raise InputError("--test needs a source and a reference file, or one table.")
        if self.split:
            raise InputError("A reference is scored as a whole, so lines cannot be split. Leave out --split.")
        if self.n_best > 1:
            raise InputError("Only the best translation is analysed. For --n-best, use `seqkit translate`.")
        if self.compare_model and self.compare_output:
            raise InputError("Give --compare-model or --compare-output, not both.")
        if self.valid and not self.sweep:
            raise InputError("--valid is used only by the sweep. Leave out --valid or --no-sweep.")
        if self.wide_beam and self.wide_beam <= self.beam:
            raise InputError(f"--wide-beam must be above --beam {self.beam}, or 0 to skip it.")

    @property
    def search(self) -> Search:
        return Search(**{field.name: getattr(self, field.name) for field in fields(Search)})

    @property
    def wide_width(self) -> int:
        return min(8 * max(4, self.beam), WIDEST_BEAM) if self.wide_beam is None else self.wide_beam
