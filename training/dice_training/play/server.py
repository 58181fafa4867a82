"""Listening for browsers, and what every request must pass before the app sees it."""

import re
import socket
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from dice_envs.runtime.checks import check_integer

PORT = 8000
LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
LARGEST_BODY = 4096
_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:]+)\]|(?P<name>[\w.-]+))(?::\d{1,5})?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

Next = Callable[[Request], Awaitable[Response]]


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


def make_guard(hosts: Collection[str]) -> Callable[[Request, Next], Awaitable[Response]]:
    allowed = {host.lower() for host in (*LOCAL_HOSTS, *hosts)} - {"0.0.0.0", "::"}

    async def guard(request: Request, proceed: Next) -> Response:
        refusal = _refusal(request, allowed)
        response = (
            JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else await proceed(request)
        )
        response.headers.update(_HEADERS)
        return response

    return guard


def _refusal(request: Request, allowed: Collection[str]) -> tuple[int, str] | None:
    """Another site's page must not reach the server, whether by its own name or by ours."""
    headers = request.headers
    host = headers.get("host", "").lower()
    parts = _HOST.fullmatch(host)
    if not parts or (parts["v6"] or parts["name"]) not in allowed:
        return 400, "unknown Host; open the address that the server printed, or use --allow-host"
    if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
        return 403, "requests from another Origin are refused"
    if "transfer-encoding" in headers:
        return 411, "send the body with a Content-Length"
    length = headers.get("content-length", "0")
    if not length.isdecimal() or len(length) > 9 or int(length) > LARGEST_BODY:
        return 413, f"a request's body may have at most {LARGEST_BODY} bytes"
    return None
