"""From word vectors to contextual models to translation."""
