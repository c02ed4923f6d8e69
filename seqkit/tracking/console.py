"""Notices for the person at the terminal. They go to stderr, which leaves stdout to results."""

import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """Spell out control characters, with which a user's file could drive a terminal. Tabs and LF stay."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def notice(message: str) -> None:
    """Print a message as it is. Control characters, which may come from a user's file, are spelt out."""
    # A live progress bar replaces sys.stderr with a proxy that prints above the bar.
    print(harmless(message), file=sys.stderr, flush=True)
