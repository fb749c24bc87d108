"""Ctrl-C ends a command with one line, wherever it lands."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_MESSAGE = "Interrupted. Finished work is saved: run the command again to carry on.\n"
_EXIT_CODE = 130


class _Interrupted(BaseException):
    """Not a KeyboardInterrupt, which click would report in its own way."""


@contextmanager
def quiet_interruption() -> Iterator[None]:
    """A library that is hit while it loads raises an error of its own, and Python swallows one in a finaliser."""
    interrupted, ignored = False, signal.getsignal(signal.SIGINT) == signal.SIG_IGN

    def interrupt(*details: object) -> None:
        nonlocal interrupted
        interrupted = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        sys.unraisablehook = lambda swallowed: _leave()
        raise _Interrupted

    try:
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN if ignored else interrupt)
            yield
        finally:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
    finally:
        if interrupted:
            _leave()


def _leave() -> None:
    os.write(sys.stderr.fileno(), _MESSAGE.encode())
    os._exit(_EXIT_CODE)
