"""Serving a review page to this computer alone, with a search of a large knowledge base."""

import errno
import json
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from kbrisk.audit.review.page.entities import described
from kbrisk.errors import InputError
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.kb.search import NameIndex, entity_count, name_index

log = logging.getLogger(__name__)

_HOST = "127.0.0.1"
_FOUND = 30  # entities per search
# The page's template has the first, and its script asks the server only if it finds the second.
_OFFLINE, _SERVED = (b'<meta name="kbrisk" content="%s">' % how for how in (b"offline", b"served"))
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "frame-ancestors 'none'; connect-src 'self'",
}


class _Handler(BaseHTTPRequestHandler):
    server: "PageServer"

    def do_GET(self) -> None:  # noqa: N802
        server, address = self.server, urlsplit(self.path)
        token, slash, rest = address.path.removeprefix("/").partition("/")
        # Another site's name may be made to lead here, and its pages could then read the answers.
        is_local = self.headers.get("Host", "").partition(":")[0] in (_HOST, "localhost")
        if not (is_local and secrets.compare_digest(token.encode(), server.token.encode())):
            self._send(HTTPStatus.FORBIDDEN, "text/plain", b"Open the address that kbrisk printed.")
        elif slash and not rest:
            self._send(HTTPStatus.OK, "text/html", server.page)
        elif rest == "entities":
            found = server.search(parse_qs(address.query).get("name", [""])[0])
            self._send(HTTPStatus.OK, "application/json", json.dumps(found).encode())
        else:
            self._send(HTTPStatus.NOT_FOUND, "text/plain", f"Open {server.url}".encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        content = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        with suppress(ConnectionError):  # the page drops a search once its reviewer types on
            self.send_response(status)
            for name, value in (_HEADERS | content).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests hold the token, and what the reviewer typed."""


class PageServer(ThreadingHTTPServer):
    """It answers with one page and with entities, and reads and writes nothing else."""

    def __init__(self, page: bytes, kb: KnowledgeBase, index: NameIndex, port: int) -> None:
        super().__init__((_HOST, port), _Handler)
        self.page, self.token = page, secrets.token_urlsafe(24)
        self.url = f"http://{_HOST}:{self.server_port}/{self.token}/"
        self._kb, self._index = kb, index

    def search(self, text: str) -> list[dict[str, Any]]:
        """The entities that fit best, each with the name that does as its alias."""
        found = self._index.find(text, _FOUND)
        return described(self._kb, {key: [name] for key, name in found.items()})


@contextmanager
def page_server(page: Path, folder: Path, port: int) -> Iterator[PageServer]:
    """A server that is ready for `serve_forever`."""
    if not page.is_file():
        raise InputError(f"{page}: there is no such page. Write one with --html.")
    content = page.read_bytes()
    if _OFFLINE not in content:
        raise InputError(f"{page}: is no review page of this version. Write one with --html.")
    if not 0 <= port < 2**16:
        raise InputError(f"--port is {port}. Give a number from 1024 to 65535.")
    kb = KnowledgeBase.open(folder)
    kb.require(["names"], "a search by name")
    log.info(f"Indexing the names of {entity_count(kb):,} entities.")
    with name_index(kb) as index:
        try:
            server = PageServer(content.replace(_OFFLINE, _SERVED, 1), kb, index, port)
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                raise
            raise InputError(
                f"Port {port} is not free. Stop what uses it, or give another --port. The browser "
                "keeps verdicts by port, so import your export there."
            ) from error
        with server:
            yield server
