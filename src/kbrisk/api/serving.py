"""The command that serves a review page."""

import logging
from contextlib import suppress
from pathlib import Path

from kbrisk.api.options import StrPath

log = logging.getLogger(__name__)


def serve(page: StrPath, kb: StrPath, *, port: int = 8737) -> None:
    """Serve a review page to this computer alone, so that it finds any entity by name.

    Args:
        page: A page that `audit` or `sample` wrote.
        kb: The folder of the knowledge base that it was written with.
        port: The browser keeps verdicts by port, so give the same one each time.

    Returns:
        Nothing, once it is interrupted. It logs the address to open.

    Example:
        >>> serve("review.html", "kb")
        Traceback (most recent call last):
        kbrisk.errors.InputError: review.html: there is no such page. Write one with --html.
    """
    from kbrisk.audit.review.page.server import page_server  # no other command needs HTTP

    with page_server(Path(page), Path(kb), port) as server, suppress(KeyboardInterrupt):
        # A warning, since a program that logs nothing else still needs the address.
        log.warning(f"Open {server.url}\nExport your verdicts, and then stop this with Ctrl-C.")
        server.serve_forever()
