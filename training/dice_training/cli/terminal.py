"""Keeping a command in good order whatever becomes of its terminal: closed pipes, and Ctrl-C."""

import _thread
import io
import os
import signal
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
    """Ctrl-C ends in KeyboardInterrupt, though Numba and imports may swallow or disguise it."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    pressed, report, retries = threading.Event(), sys.unraisablehook, []

    def interrupt(*_: Any) -> None:
        pressed.set()
        raise KeyboardInterrupt

    def on_unraisable(details: Any) -> None:
        if not pressed.is_set():
            report(details)
        elif details.exc_type is KeyboardInterrupt:  # raised in a callback from C: try again
            retries.append(threading.Timer(0.01, _thread.interrupt_main))
            retries[-1].start()

    signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = on_unraisable
    try:
        yield
    except Exception as error:
        if pressed.is_set():
            raise KeyboardInterrupt from error
        raise
    finally:
        for retry in retries:
            retry.cancel()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if not pressed.is_set():  # or else half-built objects would complain as they are freed
            sys.unraisablehook = report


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
