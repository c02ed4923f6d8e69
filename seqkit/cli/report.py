"""Printing the result of a measurement."""

import json
from typing import Any, Protocol

from seqkit.tracking.console import harmless


class Report(Protocol):
    def as_dict(self) -> dict[str, Any]: ...


def print_report(report: Report, as_json: bool) -> None:
    from seqkit.text.lines import write_lines

    with write_lines(None) as write:
        write([json.dumps(report.as_dict()) if as_json else harmless(str(report))])
