"""Stand-ins for a language model, and for an OpenAI-compatible server on this machine."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def first_legal_move(messages):
    """It calls when it can, which keeps games short."""
    legal = re.findall(r"Legal moves: (.*)", messages[-1]["content"])[-1]
    move = "call" if legal.endswith("call") else re.split(",| up to", legal)[0]
    return f"<think>The first one will do.</think>\nMove: {move}"


@contextmanager
def chat_server():
    """Points the `openai` client at it. Yields the list of the requests that it has had."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request | {"path": self.path})
            message = {"role": "assistant", "content": first_legal_move(request["messages"])}
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(
                json.dumps({"object": "chat.completion", "choices": [choice]}).encode()
            )

        def log_message(self, *_):
            pass

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        patch.setenv("OPENAI_API_KEY", "none")
        patch.setenv("DICE_MODEL", "stand-in")
        patch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield requests
        finally:
            server.shutdown()
