"""Python strings can hold half of a surrogate pair, as in a tweet that was cut inside an emoji."""

import re

_SURROGATE = re.compile(r"[\ud800-\udfff]")


def without_surrogates(text: str) -> str:
    """Text that a tokenizer accepts. Every character keeps its offset."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
