"""Where a command that answers record by record reads and writes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from seqkit.errors import InputError
from seqkit.settings.base import INCIDENTAL
from seqkit.settings.labelled import Tabular


def refuse_overwriting(
    output: str | Path | None, inputs: Sequence[str | Path | None], flag: str = "--output"
) -> None:
    """Raise if `output` is one of `inputs` under any name. None and "-" are the standard streams."""
    if output is None or str(output) == "-" or not Path(output).is_file():
        return
    for given in inputs:
        path = Path("/dev/stdin" if given is None or str(given) == "-" else given)
        if path.exists() and path.samefile(output):
            raise InputError(f"{flag} {output} is also read, and its text would be lost. Name another file.")


@dataclass(frozen=True, kw_only=True)
class Piped(Tabular):
    """For every command that gives one result for each line, or each row of a table."""

    input: Annotated[str | Path | None, INCIDENTAL] = None
    """File to read. Default: standard input."""
    output: Annotated[str | Path | None, INCIDENTAL] = None
    """File to write. Default: standard output. From file to file, the same command continues a killed job."""
    text_column: str | None = None
    """Read CSV, TSV or JSON Lines, with the text in this column: a name, or a number from 1. The output is
    JSON Lines, with the other fields kept."""
    shard: str | None = None
    """Do only the i-th of N consecutive parts of --input, written as i/N and counted from 1."""

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse_overwriting(self.output, [self.input])
        if self.shard is not None:
            parts = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", self.shard)
            if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
                raise InputError(f"--shard must be i/N with i from 1 to N, such as 1/4, not {self.shard!r}.")
