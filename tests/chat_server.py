"""A loopback server that answers chat completions as a test tells it to."""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

HANG = object()  # as an answer: none comes


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict
    time: float

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]


class Raw(NamedTuple):
    """An answer that is no completion."""

    status: int
    body: object = ""
    headers: dict = {}


def fault(status, message="", code=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Raw(status, {"error": {"message": message, "code": code}}, headers)


def completion(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    return Raw(200, {"choices": [{"message": message, "finish_reason": finish_reason}]})


def options(prompt):
    """The number of each option, by its first words."""
    found = re.findall(r'^(\d+)\. "?([^"\n]*)', prompt, re.MULTILINE)
    return {words: number for number, words in found}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):  # noqa: N802
        site = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, time.monotonic())
        with site.lock:
            site.requests.append(request)
            answer = site.script.pop(0) if site.script else None
        answer = site.answer(request) if answer is None else answer
        if answer is HANG:
            site.hangs.set()
            site.release.wait(60)
            return
        status, body, headers = answer if isinstance(answer, Raw) else completion(answer)
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@contextmanager
def chatting():
    """`script` holds the first answers. For None there, and after it, `answer` gives them."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.script, server.answer = [], [], lambda request: "1"
    server.lock = threading.Lock()
    server.release, server.hangs = threading.Event(), threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}/v1"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        yield server
        server.release.set()
        server.shutdown()
