"""`seqkit analyze`."""

from seqkit.cli.report import print_report
from seqkit.settings.analysis import Analyze


def run(settings: Analyze) -> None:
    from seqkit.workflows.analyze import analyze

    print_report(analyze(settings), settings.json)
