"""`seqkit score`."""

from seqkit.cli.report import print_report
from seqkit.settings import Score


def run(settings: Score) -> None:
    from seqkit.workflows.score import score

    print_report(score(settings), settings.json)
