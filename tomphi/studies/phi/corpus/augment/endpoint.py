"""Paraphrases from a server that speaks OpenAI's chat-completions protocol."""

import json
import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from tomphi.errors import InputError, RunError
from tomphi.studies.phi.corpus.augment.prompt import chat_for
from tomphi.tables.text import excerpt, printable

MAX_REPLY_BYTES = 2**20
MAX_WAIT_S = 300.0
_WORTH_RETRYING = {408, 409, 425, 429}
# A refusal of the setting itself. One of a value that is out of range stays an error.
_NOT_TAKEN = re.compile(
    r"(?is)\A(?=.*temperature).*(support|deprecated|not allowed|not permitted|unrecognized|only)"
)
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
log = logging.getLogger("tomphi")


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would carry the key, and the participants' words, to another address."""

    def redirect_request(self, *_: object) -> None:
        return None


class _PassingError(Exception):
    """A failure that the same request may not meet again."""

    def __init__(self, cause: str, wait_s: float | None = None) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


class Endpoint:
    """`url` is the base, as in `http://localhost:8000/v1`. The key is kept in memory only."""

    batch_size = 16

    def __init__(
        self,
        url: str,
        model: str,
        key: str | None = None,
        temperature: float = 0.8,
        *,
        concurrency: int = 4,
        retries: int = 6,
        timeout_s: float = 120.0,
        backoff_s: float = 1.0,
    ) -> None:
        self._url, host = _address(url)
        self._key = (key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("the API key holds a character that no key has; copy it again")
        self.name, self.model, self.temperature = f"{model} at {host}", model, temperature
        self.concurrency, self.retries = concurrency, retries
        self.timeout_s, self.backoff_s = timeout_s, backoff_s
        proxies = ProxyHandler({} if host in _LOOPBACK else None)
        self._opener = build_opener(_NoRedirects, proxies)
        self._not_before, self._takes_temperature = 0.0, True
        self._lock = threading.Lock()

    def replies(self, originals: Sequence[str], seed: int) -> Iterator[str | None]:
        """In order, so that the replies before a failure can be saved."""
        stop = threading.Event()
        pool = ThreadPoolExecutor(self.concurrency)
        try:
            yield from pool.map(lambda original: self._reply(original, stop), originals)
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def _reply(self, original: str, stop: threading.Event) -> str | None:
        for attempt in range(self.retries + 1):
            # One refusal holds back every thread: they share the server's limit.
            if stop.wait(max(0.0, self._not_before - time.monotonic())):
                return None
            try:
                return self._content(self._post(original))
            except _PassingError as error:
                cause = self._scrubbed(str(error))
                wait_s = max(error.wait_s or 0.0, self.backoff_s * 2**attempt)
            if wait_s > MAX_WAIT_S:
                raise RunError(f"{self._url}: {cause}, and asks for a pause of {wait_s:.0f} s")
            if attempt < self.retries:
                log.info(f"{self._url}: {cause}; trying again in {wait_s:.2g} s")
                self._not_before = max(self._not_before, time.monotonic() + wait_s)
        raise RunError(f"{self._url}: gave up after {self.retries + 1} tries: {cause}")

    def _post(self, original: str) -> bytes:
        body: dict[str, object] = {"model": self.model, "messages": chat_for(original)}
        if self._takes_temperature:
            body["temperature"] = self.temperature
        headers = {"Content-Type": "application/json", "User-Agent": "tomphi"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        request = Request(self._url, json.dumps(body).encode(), headers)
        try:
            with self._opener.open(request, timeout=self.timeout_s) as response:
                return bytes(response.read(MAX_REPLY_BYTES))
        except HTTPError as error:
            said = _body(error)
            if not ("temperature" in body and error.code in (400, 422) and _NOT_TAKEN.search(said)):
                raise self._refusal(error, said) from None
        except (OSError, HTTPException) as error:
            raise _PassingError(f"no answer ({getattr(error, 'reason', error)})") from None
        with self._lock:
            if self._takes_temperature:
                cause = self._scrubbed(_message(said))
                log.warning(f"Warning: {self.name} samples at its own temperature: {cause}")
            self._takes_temperature = False
        return self._post(original)

    def _refusal(self, error: HTTPError, said: str) -> Exception:
        cause = f"the server answered {error.code} {self._scrubbed(_message(said))}".strip()
        if error.code in _WORTH_RETRYING or error.code >= 500:
            return _PassingError(cause, _seconds(error.headers.get("Retry-After", "")))
        if error.code in (401, 403):
            advice = "Check the key." if self._key else "No key was sent: see --key-env."
        elif error.code < 400:
            advice = "Redirects are not followed: give the final address."
        else:
            advice = "Check the model's name, and that the address ends like /v1."
        return InputError(f"{self._url}: {cause.rstrip('.')}. {advice}")

    def _content(self, body: bytes) -> str | None:
        try:
            choices = json.loads(body)["choices"]
            if choices and choices[0].get("finish_reason") == "length":
                return None
            content = choices[0]["message"].get("content") if choices else ""
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            return self._without_key(content or "")
        except (ValueError, LookupError, TypeError, AttributeError):
            said = self._scrubbed(_message(body.decode(errors="replace")))
            raise _PassingError(f"the reply is not a chat completion: {said!r}") from None

    def _without_key(self, text: str) -> str:
        """Servers echo keys. A placeholder such as `x` is no secret, and is part of many words."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text.strip(" ")

    def _scrubbed(self, text: str) -> str:
        return excerpt(printable(self._without_key(text)), 300)


def _address(url: str) -> tuple[str, str]:
    """Where to post, and the host alone. The address is not repeated: it may hold a secret."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        usable = False
    if not (usable and parts.hostname and url.isascii() and url.split() == [url]):
        raise InputError("--endpoint: expected an address such as http://localhost:8000/v1")
    if parts.username or parts.password or parts.query or parts.fragment:
        raise InputError(
            "--endpoint: give the address with no user, password or query. "
            "The key goes in an environment variable: see --key-env."
        )
    return url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions", parts.hostname


def _body(error: HTTPError) -> str:
    try:
        with error:
            return error.read(MAX_REPLY_BYTES).decode(errors="replace")
    except (OSError, HTTPException):
        return ""


def _message(body: str) -> str:
    try:
        error = json.loads(body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError):
        return body.strip()


def _seconds(retry_after: str) -> float | None:
    """The header holds seconds or a date."""
    try:
        return float(retry_after)
    except ValueError:
        try:
            return parsedate_to_datetime(retry_after).timestamp() - time.time()
        except ValueError:
            return None
