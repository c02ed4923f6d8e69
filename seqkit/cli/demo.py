"""`seqkit demo`."""

from seqkit.settings import Demo


def run(settings: Demo) -> None:
    from seqkit.workflows.demo import demo

    print(demo(settings))
