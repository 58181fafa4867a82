import socket
import subprocess
import threading
from contextlib import ExitStack

import pytest
import uvicorn

from browsing import CLOCK, DESKTOP, PATIENCE_MS, PHONE, open_browser
from dice_training.play.app import create_app
from helpers import DICE


@pytest.fixture
def server():
    """Starts a `dice` command that serves on a free port of 127.0.0.1, and returns its address."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [*DICE, *map(str, arguments), "--port", "0"]
            process = stack.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(process.terminate)
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            return address

        yield start


@pytest.fixture
def site():
    """Like `server`, but from a thread: an app, or else `create_app`'s arguments."""
    with ExitStack() as stack:

        def start(app=None, *, seed=1, **settings):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            config = uvicorn.Config(app or create_app(seed=seed, **settings), log_config=None)
            running = uvicorn.Server(config)
            thread = threading.Thread(target=running.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, running, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}/"

        yield start


@pytest.fixture(scope="module")
def window():
    """Tests share it, since Chromium takes seconds to open one. Agents move at once in it."""
    with open_browser() as chromium:
        context = chromium.new_context(viewport=DESKTOP)
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(f"{CLOCK} if (location.host) sessionStorage.pace ??= 'instant';")
        context.new_page()  # the window would close with its last tab
        yield context


@pytest.fixture
def page(window, server, site):
    """A new tab. It closes before the servers stop, and must have had no error.

    A test adds to `page.expected_errors` the words of those that it causes.
    """
    errors = []
    listeners = {
        "console": lambda line: line.type == "error" and errors.append(line.text),
        "weberror": lambda failure: errors.append(str(failure.error)),
        "request": lambda r: r.url.startswith("http://127.0.0.1:") or errors.append(r.url),
    }
    for name, listener in listeners.items():
        window.on(name, listener)
    page = window.new_page()
    page.expected_errors = []
    yield page
    page.evaluate("location.host && localStorage.clear()")  # a later server may get the same port
    for tab in window.pages[1:]:
        tab.close()
    for name, listener in listeners.items():
        window.remove_listener(name, listener)
    assert [e for e in errors if not any(words in e for words in page.expected_errors)] == []


@pytest.fixture(params=[PHONE, DESKTOP], ids=["phone", "desktop"])
def screen(request, page):
    """`page`, at each size."""
    page.set_viewport_size(request.param)
    return page
