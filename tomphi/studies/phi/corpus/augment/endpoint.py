"""Paraphrases from a server that speaks OpenAI's chat-completions protocol."""

import json
import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import httpx2
import tenacity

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


class _PassingError(Exception):
    """A failure that the same request may not meet again."""

    def __init__(self, cause: str, wait_s: float = 0.0) -> None:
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
        self._proxied, self._takes_temperature = host not in _LOOPBACK, True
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
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PassingError),
            stop=tenacity.stop_after_attempt(self.retries + 1),
            wait=self._pause_s,
            sleep=stop.wait,  # type: ignore[arg-type]
            reraise=True,
        )
        try:
            return retrying(lambda: None if stop.is_set() else self._content(self._post(original)))
        except _PassingError as last:
            raise RunError(f"{self._url}: gave up after {self.retries + 1} tries: {last}") from None

    def _pause_s(self, state: tenacity.RetryCallState) -> float:
        """Twice the last pause, or as long as the server asks for."""
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, _PassingError)
        if error.wait_s > MAX_WAIT_S:
            raise RunError(f"{self._url}: {error}, and asks for a pause of {error.wait_s:.0f} s")
        wait_s = max(tenacity.wait_exponential(self.backoff_s, MAX_WAIT_S)(state), error.wait_s)
        if state.attempt_number <= self.retries:
            log.info(f"{self._url}: {error}; trying again in {wait_s:.2g} s")
        return wait_s

    def _post(self, original: str) -> str:
        """httpx2 follows no redirect, which would carry the key and the responses elsewhere."""
        body: dict[str, object] = {"model": self.model, "messages": chat_for(original)}
        if self._takes_temperature:
            body["temperature"] = self.temperature
        headers = {"User-Agent": "tomphi"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        try:
            with httpx2.stream(
                "POST",
                self._url,
                json=body,
                headers=headers,
                timeout=self.timeout_s,
                trust_env=self._proxied,
            ) as response:
                said = next(response.iter_bytes(MAX_REPLY_BYTES), b"").decode(errors="replace")
        except httpx2.RequestError as error:
            raise _PassingError(f"no answer ({self._scrubbed(str(error))})") from None
        except (ValueError, httpx2.InvalidURL) as error:  # as from a mistyped proxy
            raise InputError(
                f"{self._url}: cannot be asked: {self._scrubbed(str(error))}"
            ) from None
        if response.is_success:
            return said
        invalid = response.status_code in (400, 422)
        if not (invalid and "temperature" in body and _NOT_TAKEN.search(said)):
            raise self._refusal(response, said)
        with self._lock:
            if self._takes_temperature:
                cause = self._scrubbed(_message(said))
                log.warning(f"Warning: {self.name} samples at its own temperature: {cause}")
            self._takes_temperature = False
        return self._post(original)

    def _refusal(self, response: httpx2.Response, said: str) -> Exception:
        code = response.status_code
        cause = f"the server answered {code} {self._scrubbed(_message(said))}".strip()
        if code in _WORTH_RETRYING or code >= 500:
            return _PassingError(cause, _seconds(response.headers.get("Retry-After", "")))
        if code in (401, 403):
            advice = "Check the key." if self._key else "No key was sent: see --key-env."
        elif code < 400:
            advice = "Redirects are not followed: give the final address."
        else:
            advice = "Check the model's name, and that the address ends like /v1."
        return InputError(f"{self._url}: {cause.rstrip('.')}. {advice}")

    def _content(self, body: str) -> str | None:
        try:
            choices = json.loads(body)["choices"]
            if choices and choices[0].get("finish_reason") == "length":
                return None
            content = choices[0]["message"].get("content") if choices else ""
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            return self._without_key(content or "")
        except (ValueError, LookupError, TypeError, AttributeError):
            said = self._scrubbed(_message(body))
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


def _message(body: str) -> str:
    try:
        error = json.loads(body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError):
        return body.strip()


def _seconds(retry_after: str) -> float:
    """The header holds seconds or a date."""
    try:
        return float(retry_after)
    except ValueError:
        try:
            return parsedate_to_datetime(retry_after).timestamp() - time.time()
        except ValueError:
            return 0.0
