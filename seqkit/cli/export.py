"""`seqkit export`."""

from seqkit.settings import Export


def run(settings: Export) -> None:
    from seqkit.workflows.export import export

    export(settings)
