"""Keeping a command in good order whatever becomes of its terminal: closed pipes, and Ctrl-C."""

import _thread
import io
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from typing import Any


@contextmanager
def tolerant_streams() -> Iterator[None]:
    """No letter is unprintable, warnings are one line, and lost progress does not stop the work."""
    for stream, errors in ((sys.stdout, "backslashreplace"), (sys.stdin, "replace")):
        if isinstance(stream, io.TextIOWrapper) and stream.errors in ("strict", "surrogateescape"):
            with suppress(ValueError):
                stream.reconfigure(errors=errors)
    with redirect_stderr(_Optional(sys.stderr)), warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            yield
        finally:
            _flush_output()


@contextmanager
def reliable_interrupts() -> Iterator[None]:
    """Make Ctrl-C end in KeyboardInterrupt while kernels compile, as they do on a first run.

    LLVM calls back into Python, which drops an exception that is raised there. So a dropped
    Ctrl-C is sent again, and the errors that the compiler then runs into are not reported.
    """
    report, resends = sys.unraisablehook, []

    def on_unraisable(details: Any) -> None:
        if details.exc_type is KeyboardInterrupt:
            resends.append(threading.Timer(0.01, _thread.interrupt_main))
            resends[-1].start()
        else:
            report(details)

    sys.unraisablehook = on_unraisable
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        if resends or KeyboardInterrupt in (type(error), type(error.__context__)):
            report = _ignore  # LLVM's half-built objects raise as they are freed
            raise KeyboardInterrupt from error
        raise
    finally:
        sys.unraisablehook = report
        for resend in resends:
            resend.cancel()


def _ignore(_: Any) -> None:
    pass


class _Optional:
    """A stream whose output may be lost."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream or io.StringIO()

    def write(self, text: str) -> int:
        self._try(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._try(self._stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _try(self, action: Any) -> None:
        try:
            action()
        except OSError:
            _discard(self._stream)


def _flush_output() -> None:
    """Now, so that a failure is ours to report and does not come as Python exits."""
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        _discard(sys.stdout)
        raise


def _discard(stream: Any) -> None:
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    print(f"dice: warning: {message}", file=sys.stderr)
