"""Stand-ins for a language model, and for an OpenAI-compatible server on this machine."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

HANG, DISCONNECT = "hang", "disconnect"


class Requests(list):
    url = ""  # the server's


def first_legal_move(messages):
    """It calls when it can, which keeps games short."""
    legal = re.findall(r"Legal moves: (.*)", messages[-1]["content"])[-1]
    move = "call" if legal.endswith("call") else re.split(",| up to", legal)[0]
    return f"<think>The first one will do.</think>\nMove: {move}"


def completion(content, finish_reason="stop", **fields):
    """A response, as its status, its body and its headers."""
    message = {"role": "assistant", "content": content, **fields}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return 200, {"object": "chat.completion", "choices": [choice]}, {}


def failure(status, message, **headers):
    return status, {"error": {"message": message}}, headers


def good_answer(messages):
    return completion(first_legal_move(messages))


def _complaint(messages, takes_system_role):
    """What strict servers refuse."""
    roles = [each["role"] for each in messages]
    if "system" in roles and not takes_system_role:
        return "System role not supported"
    if not all(each["content"].strip() and len(each) == 2 for each in messages):
        return "A message must have a role, some content and nothing else"
    turns = [role for role in roles if role != "system"]
    is_in_turn = turns == ["user", "assistant"] * (len(turns) // 2) + ["user"]
    return None if is_in_turn else "Roles must alternate"


@contextmanager
def chat_server(respond=good_answer, takes_system_role=True, keep_alive=False):
    """Points OPENAI_BASE_URL at it. Yields the list of the requests that it has had.

    `respond` takes the messages, and returns a response, HANG or DISCONNECT.
    """
    requests, closing = Requests(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1" if keep_alive else "HTTP/1.0"

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(
                request
                | {"path": self.path, "headers": self.headers, "port": self.client_address[1]}
            )
            complaint = _complaint(request["messages"], takes_system_role)
            response = failure(400, complaint) if complaint else respond(request["messages"])
            if response == HANG:
                closing.wait()
            elif response != DISCONNECT:
                with suppress(ConnectionError):
                    self.send(*response)

        def send(self, status, body, headers):
            self.send_response(status)
            for name, value in ({"Content_Type": "application/json"} | headers).items():
                self.send_header(name.replace("_", "-"), str(value))
            data = (body if isinstance(body, str) else json.dumps(body)).encode()
            if keep_alive:
                self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        requests.url = f"http://127.0.0.1:{server.server_port}/v1"
        patch.setenv("OPENAI_BASE_URL", requests.url)
        patch.setenv("OPENAI_API_KEY", "none")
        patch.setenv("DICE_MODEL", "stand-in")
        patch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield requests
        finally:
            closing.set()
            server.shutdown()
