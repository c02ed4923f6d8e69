"""`seqkit train KIND`."""

from seqkit.settings import Translator


def run(settings: Translator) -> None:
    from seqkit.workflows.train import train

    train(settings)
