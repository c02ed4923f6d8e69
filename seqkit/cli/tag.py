"""`seqkit tag`."""

from seqkit.settings.tag import Tag


def run(settings: Tag) -> None:
    from seqkit.workflows.tag import tag_file

    tag_file(settings)
