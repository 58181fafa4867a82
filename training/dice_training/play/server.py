"""Listening for browsers."""

import socket
from contextlib import suppress
from typing import Any

from dice_envs.runtime.checks import check_integer

PORT = 8000


def serve(app: Any, host: str, port: int) -> None:
    """Print the address, and answer until Ctrl-C."""
    import uvicorn

    check_integer("--port", port, 0, 65535)
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ValueError(
            f"cannot listen on {shown}:{port} ({error.strerror}); choose another --port"
        ) from error
    # Replies are written in two parts, and the second would otherwise wait for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://{shown}:{listener.getsockname()[1]}/", flush=True)
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, log_config=None, log_level="warning")).run([listener])
