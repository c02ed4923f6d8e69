"""`seqkit train KIND`."""

from seqkit.settings import StaticTraining, Translator


def run(settings: StaticTraining | Translator) -> None:
    from seqkit.workflows.train import train

    train(settings)
