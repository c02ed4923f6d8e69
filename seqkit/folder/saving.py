"""When a run saves its checkpoint: now and then, and when it is asked to stop."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

# A kill may cost 30 seconds of work, or ten times the cost of saving. Both keep a margin for uneven steps.
_SECONDS_AT_RISK = 27.0
_SAVES_AT_RISK = 9.5


class SaveTimer:
    """Work is at risk from the start of one save to the end of the next."""

    def __init__(self) -> None:
        self._began = self._asked = time.monotonic()
        self._cost = 0.0

    def is_due(self) -> bool:
        """Whether one more step would put too much at risk. Ask after each."""
        now = time.monotonic()
        step, self._asked = now - self._asked, now
        return now + step + self._cost - self._began >= max(_SECONDS_AT_RISK, _SAVES_AT_RISK * self._cost)

    def begin(self) -> None:
        self._began = time.monotonic()

    def end(self) -> None:
        """The checkpoint is safely on disk. Another thread may say so."""
        self._asked = time.monotonic()
        self._cost = self._asked - self._began


class StopRequest:
    """Notes Ctrl-C or SIGTERM, so that a run can finish its step and save. A second Ctrl-C acts at once."""

    def __init__(self) -> None:
        self.signal = 0

    def listen(self) -> None:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, self._note)
            signal.signal(signal.SIGTERM, self._note)

    @contextmanager
    def listening(self) -> Iterator[None]:
        earlier = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        self.listen()
        try:
            yield
        finally:
            if threading.current_thread() is threading.main_thread():
                for number, handler in earlier.items():
                    signal.signal(number, handler)

    def _note(self, number: int, frame: Any) -> None:
        if self.signal == number == signal.SIGINT:
            raise KeyboardInterrupt
        self.signal = number


def exit_for(number: int, frame: Any = None) -> NoReturn:
    """Unwind as that signal asks, with the exit status that a shell would report for it."""
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)
