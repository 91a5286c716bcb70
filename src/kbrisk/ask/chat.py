"""Sending prompts to a server that speaks OpenAI's protocol, and to no other."""

import ipaddress
import logging
import os
import re
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from multiprocessing.pool import ThreadPool
from typing import Any
from urllib.parse import urlsplit

import openai

from kbrisk.errors import InputError
from kbrisk.progress import progress

log = logging.getLogger(__name__)

_OPENAI = "https://api.openai.com/v1"
_EXAMPLE = "http://localhost:11434/v1"
# Every server knows these, but some reasoning models refuse them, and are then asked without.
_SETTINGS = {"temperature": 0, "max_tokens": 2048}
# The client adds others from the environment, such as the user's organisation at OpenAI.
_HEADERS = {"host", "accept", "accept-encoding", "content-type", "content-length", "user-agent"}
_PAUSES = (1.0, 4.0, 15.0)  # seconds before each further try
_RATE_PAUSES = (2.0, 5.0, 10.0, 20.0, 30.0, 60.0, 60.0)  # unless the server names one
_LONGEST_PAUSE = 600
_SHOWN = 300  # characters of a server's message


def address_of(base_url: str | None) -> str:
    """The address that the user named. There is no default, as text is sent to it."""
    named = (base_url or os.environ.get("OPENAI_BASE_URL", "")).strip()
    source = "--base-url" if base_url else "OPENAI_BASE_URL"
    if not named:
        raise InputError(
            "--llm sends text to a server, so name its address with --base-url, such as "
            f"{_EXAMPLE} for Ollama or {_OPENAI} for OpenAI."
        )
    # These messages do not repeat the address, which may hold a secret.
    if re.search("[@?#]", named):
        raise InputError(
            f"{source} has a user name, a password or a query. Leave that out, and put the key in "
            "the environment variable KBRISK_API_KEY."
        )
    with suppress(ValueError):
        url = urlsplit(named)
        is_plain = named.isprintable() and " " not in named and url.port != 0
        if url.scheme in ("http", "https") and url.hostname and is_plain:
            path = url.path.rstrip("/").removesuffix("/chat/completions")
            return f"{url.scheme}://{url.netloc.lower()}{path}"
    raise InputError(f"{source} is no web address. Give one such as {_EXAMPLE}.")


def key_for(address: str) -> str | None:
    """The key that is meant for an address.

    OPENAI_API_KEY is often set for other programs, so it goes only where they would send it.
    """
    own = os.environ.get("OPENAI_BASE_URL", "").strip().lower() or _OPENAI
    is_own = own.split("/")[:3] == address.split("/")[:3]
    for name in ["KBRISK_API_KEY", *["OPENAI_API_KEY"] * is_own]:
        if key := os.environ.get(name, "").strip():
            if not re.fullmatch(r"[!-~]+", key):  # the client's own complaint would show it
                raise InputError(f"{name} has a space or another character that no key has.")
            return key
    return None


def _may_use_proxy(address: str) -> bool:
    """Whether a proxy from the environment is of use, and could not read the text."""
    url = urlsplit(address)
    is_local = (url.hostname or "").rstrip(".").rpartition(".")[2] == "localhost"
    with suppress(ValueError):
        host = ipaddress.ip_address(url.hostname or "")
        is_local = host.is_loopback or host.is_unspecified
    return url.scheme == "https" and not is_local


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks us to wait, which it may give as a date."""
    asked = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked):
        return float(asked)
    with suppress(ValueError):
        return parsedate_to_datetime(asked).timestamp() - time.time()
    return None


class _NoReply(Exception):
    """One prompt got no reply, though others may."""

    most_in_a_row = 3


class _Refused(_NoReply):
    """The server will not take this prompt, as when a content filter stops it."""

    most_in_a_row = 10


class Chat:
    """One model on one server. It follows no redirect, and hides the key in all that it gives."""

    def __init__(self, model: str, base_url: str | None, timeout: float, parallel: int) -> None:
        self.address, self.model = address_of(base_url), model
        self._timeout, self._parallel = timeout, parallel
        self._key, self._settings = key_for(self.address), dict(_SETTINGS)
        self._replies, self._stopped = 0, threading.Event()
        self._lock, self._paused_until = threading.Lock(), 0.0
        self._client = openai.OpenAI(
            base_url=self.address,
            api_key="none",  # `_set_headers` sends the real one, so the client cannot log it
            timeout=openai.Timeout(timeout, connect=min(timeout, 10)),
            max_retries=0,  # its own would let the other threads go on during a pause
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=_may_use_proxy(self.address),
                event_hooks={"request": [self._set_headers]},
            ),
        )

    def _set_headers(self, request: Any) -> None:
        for name in set(request.headers) - _HEADERS:
            del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _hidden(self, text: str) -> str:
        """A server's words without the key, or any part that it may echo, as in "sk-ab***wxyz"."""
        key = self._key or ""
        if len(key) < 4:  # a stand-in such as "1" must not erase the answers
            return text
        parts = key[:8], key[-4:]
        return re.sub(r"\S+", lambda w: "[key]" if any(p in w[0] for p in parts) else w[0], text)

    def _said(self, error: openai.APIStatusError) -> str:
        body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        words = " ".join(self._hidden(str(body or "")).split())[:_SHOWN]
        return f"HTTP {error.status_code}" + f": {words}" * bool(words)

    def _send(self, prompt: str, settings: dict[str, Any]) -> str:
        # Some models' templates have no system role.
        messages: Any = [{"role": "user", "content": prompt}]
        create = self._client.chat.completions.create
        try:  # the client does not check a reply's shape
            choice = create(model=self.model, messages=messages, **settings).choices[0]
            content = choice.message.content or ""
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            self._replies += 1
            # A reply that was cut off may end in the middle of its reasoning.
            return "" if choice.finish_reason == "length" else self._hidden(content + "")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise _NoReply("its reply is no chat completion. Check --base-url.") from None

    def _require_usable(self, error: openai.APIStatusError) -> None:
        """Stop for a fault that every prompt would meet."""
        status = error.status_code
        if status in (401, 403):
            advice = "Check the key, and that it may use this model."
            if not self._key:
                advice = (
                    "No key was sent. Put one in the environment variable KBRISK_API_KEY. "
                    "OPENAI_API_KEY goes only to OPENAI_BASE_URL or, without that, to OpenAI."
                )
        elif status in (404, 405) or error.code == "model_not_found":
            advice = (
                f"Check that it has the model {self.model!r}, and that the address is whole. Most "
                "end in /v1."
            )
        elif status == 402 or error.code == "insufficient_quota":
            advice = "The account's credit seems to be spent."
        elif status < 400:
            advice = "Text is sent only to the address that you name, so no redirect is followed."
        else:
            return
        raise InputError(f"{self.address}: {self._said(error)} ({advice})") from None

    def _pause(self, seconds: float, cause: str) -> None:
        """Hold back every thread, as a limit on the rate is for them all."""
        if seconds > _LONGEST_PAUSE:
            raise InputError(f"{self.address}: {cause} It asks for a pause of {seconds:,.0f} s.")
        with self._lock:
            if seconds >= 10 and self._paused_until < time.monotonic():
                log.info(f"Waiting {seconds:.0f} s. {self.address}: {cause}")
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def _reply(self, prompt: str) -> str | None:
        """The reply, after any further tries; None once the run has stopped."""
        pauses, rate_pauses = iter(_PAUSES), iter(_RATE_PAUSES)
        late_pauses = iter(_PAUSES[:1])  # a reply that came too late may have been charged for
        replies = self._replies
        while not self._stopped.wait(max(self._paused_until - time.monotonic(), 0)):
            if self._paused_until > time.monotonic():  # another thread has lengthened the pause
                continue
            settings, asked = dict(self._settings), None
            try:
                return self._send(prompt, settings)
            except openai.APIStatusError as error:
                self._require_usable(error)
                status, cause = error.status_code, self._said(error)
                if status < 500 and status not in (408, 409, 429):
                    if not (refused := [name for name in settings if name in str(error.body)]):
                        raise _Refused(cause) from None
                    self._settings.pop(refused[0], None)
                    continue
                if replies != self._replies:  # others get through, so this one's turn will come
                    replies, rate_pauses = self._replies, iter(_RATE_PAUSES)
                pause = next(rate_pauses if status == 429 else pauses, None)
                asked = _retry_after(error.response.headers)
                if pause is None and status == 429:
                    raise InputError(f"{self.address}: {cause} Try a lower --parallel.") from None
            except openai.APIConnectionError as error:
                kind = type(error.__cause__).__name__  # its HTTP library differs by version
                if kind == "ReadTimeout":
                    cause = f"no reply within {self._timeout:g} s. Try a higher --timeout."
                    pause = next(late_pauses, None)
                else:
                    cause = f"cannot be reached ({self._hidden(str(error.__cause__))})."
                    if kind.startswith("Connect") and not self._replies:
                        raise InputError(f"{self.address}: {cause} Is the server up?") from None
                    pause = next(pauses, None)
            if pause is None:
                raise _NoReply(cause)
            self._pause(pause if asked is None else asked, cause)
        return None

    def _outcome(self, prompt: str) -> tuple[str, str | Exception] | None:
        try:
            reply = self._reply(prompt)
        except _NoReply as error:
            return prompt, error
        except InputError as error:
            self._stopped.set()
            return prompt, error
        return None if reply is None else (prompt, reply)

    def _outcomes(self, prompts: Iterable[str]) -> Iterator[tuple[str, str | Exception]]:
        """One at a time until the first reply, so that a wrong setting costs one request."""
        waiting = iter(prompts)
        for prompt, outcome in filter(None, map(self._outcome, waiting)):
            yield prompt, outcome
            if isinstance(outcome, str):
                break
        with ThreadPool(self._parallel) as pool:  # an executor's threads would delay Ctrl-C
            yield from filter(None, pool.imap_unordered(self._outcome, waiting))

    def replies(self, prompts: Sequence[str]) -> Iterator[tuple[str, str]]:
        """The prompts that get a reply, with that, as they come. A refused prompt's is empty.

        A fault that stops the run is raised after the replies that were under way. Call it once.
        """
        failed: dict[str, _NoReply] = {}  # since the last reply
        fault: Exception | None = None
        try:
            outcomes = self._outcomes(prompts)
            for prompt, outcome in progress(outcomes, "asking", len(prompts)):
                if isinstance(outcome, str):
                    yield prompt, outcome
                    # Only now is it clear that the prompts were refused, and not the user.
                    yield from ((p, "") for p, why in failed.items() if isinstance(why, _Refused))
                    failed = {}
                elif not isinstance(outcome, _NoReply):
                    fault = fault or outcome
                elif not self._stopped.is_set():
                    failed[prompt] = outcome
                    log.warning(f"No answer to one question. {self.address}: {outcome}")
                    if len(failed) >= outcome.most_in_a_row:
                        fault = InputError(f"{self.address}: fails again and again: {outcome}")
                        self._stopped.set()
        finally:
            self._stopped.set()
            self._client.close()
        if fault:
            raise fault
