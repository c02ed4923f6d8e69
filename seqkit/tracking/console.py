"""Notices for the person at the terminal. They go to stderr, which leaves stdout to results."""

import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def notice(message: str) -> None:
    """Print a message as it is. Control characters, which may come from a user's file, are spelt out."""
    # A live progress bar replaces sys.stderr with a proxy that prints above the bar.
    print(_CONTROL.sub(lambda match: repr(match[0])[1:-1], message), file=sys.stderr, flush=True)
