"""What `seqkit.analyze` returns."""

import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqkit.analysis.conclusion import Conclusion, conclude
from seqkit.analysis.findings import Findings
from seqkit.tracking.console import harmless

_WIDTH = 100
_SUMMARY = (
    "conclusion",
    "shares",
    "losses",
    "flags",
    "left_out",
    "setting",
    "by_length",
    "by_frequency",
    "wide",
    "sweep",
    "confirmation",
    "advised",
    "training",
    "bleu_without_leaks",
    "comparison",
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Analysis(Findings):
    report: Path

    @property
    def conclusion(self) -> Conclusion:
        return conclude(self)

    def as_dict(self) -> dict[str, Any]:
        """All but the sentences, which are in sentences.jsonl."""
        parts = {name: _plain(getattr(self, name)) for name in _SUMMARY}
        return self.score.as_dict() | parts | {"report": str(self.report)}

    def __str__(self) -> str:
        headline, points = self.conclusion
        paragraphs = [
            textwrap.fill(f"{title}: {text}", _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
            for title, text in points.items()
        ]
        return harmless(
            "\n".join([headline, "", *paragraphs, "", str(self.score), "", f"Report: {self.report}"])
        )


def _plain(value: Any) -> Any:
    """With each named tuple as a dict, where JSON would make it a list."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
