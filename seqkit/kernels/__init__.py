"""Array operations, each with a plain torch definition and a tuned CPU version."""
