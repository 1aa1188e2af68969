"""Paraphrases from a server that speaks OpenAI's chat-completions protocol."""

import logging
import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from tomphi.errors import InputError, RunError
from tomphi.studies.phi.corpus.augment.prompt import chat_for
from tomphi.tables.text import excerpt, printable

# A refusal of the setting itself. One of a value that is out of range stays an error.
_NOT_TAKEN = re.compile(
    r"(?is)\A(?=.*temperature).*(support|deprecated|not allowed|not permitted|unrecognized|only)"
)
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
log = logging.getLogger("tomphi")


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
    ) -> None:
        self._url, host = _address(url)
        self._key = (key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("the API key holds a character that no key has; copy it again")
        self.name, self.model, self.concurrency = f"{model} at {host}", model, concurrency
        self._sampling: dict[str, Any] = {"temperature": temperature}
        self._lock = threading.Lock()
        try:  # it follows no redirect, which would carry the key and the responses elsewhere
            http = httpx2.Client(trust_env=host not in _LOOPBACK)
        except (ValueError, httpx2.InvalidURL) as error:  # as from a mistyped proxy
            raise InputError(f"{self._url}: cannot be asked: {self._scrubbed(error)}") from None
        self._client = openai.OpenAI(
            base_url=self._url,
            api_key="unused",
            max_retries=retries,
            timeout=timeout_s,
            http_client=http,
        )
        # The client would add an account's headers from OPENAI_*, which are not for this server.
        self._headers: dict[str, Any] = dict.fromkeys(self._client.default_headers, openai.omit)
        self._headers |= {"Content-Type": "application/json", "User-Agent": "tomphi"}
        self._headers["Authorization"] = f"Bearer {self._key}" if self._key else openai.omit

    def replies(self, originals: Sequence[str], seed: int) -> Iterator[str | None]:
        """In order, so that the replies before a failure can be saved."""
        pool = ThreadPoolExecutor(self.concurrency)
        try:
            yield from pool.map(self._reply, originals)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _reply(self, original: str) -> str | None:
        sampling, chat = self._sampling, chat_for(original)
        try:
            request: Any = {"model": self.model, "messages": chat, **sampling}
            return self._content(
                self._client.chat.completions.create(**request, extra_headers=self._headers)
            )
        except openai.APIConnectionError as error:
            cause = self._scrubbed(error.__cause__ or error)
            raise RunError(f"{self._url}: gave up with no answer ({cause})") from None
        except openai.APIStatusError as error:
            said = error.body.get("message") if isinstance(error.body, dict) else error.body
            said = self._scrubbed(said or error.body or "")
            if not (error.status_code in (400, 422) and sampling and _NOT_TAKEN.search(said)):
                raise self._refusal(error.status_code, said) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise RunError(f"{self._url}: the reply is not a chat completion") from None
        with self._lock:
            if self._sampling:
                log.warning(f"Warning: {self.name} samples at its own temperature: {said}")
            self._sampling = {}
        return self._reply(original)

    def _refusal(self, code: int, said: str) -> Exception:
        cause = f"the server answered {code} {said}".rstrip(". ")
        if code in (408, 409, 429) or code >= 500:
            return RunError(f"{self._url}: gave up, as {cause}")
        if code in (401, 403):
            advice = "Check the key." if self._key else "No key was sent: see --key-env."
        elif code < 400:
            advice = "Redirects are not followed: give the final address."
        else:
            advice = "Check the model's name, and that the address ends like /v1."
        return InputError(f"{self._url}: {cause}. {advice}")

    def _content(self, completion: Any) -> str | None:
        if len(completion.choices) == 0:
            return ""
        if completion.choices[0].finish_reason == "length":
            return None
        content = completion.choices[0].message.content
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        return self._without_key(content or "")

    def _without_key(self, text: str) -> str:
        """Servers echo keys. A placeholder such as `x` is no secret, and is part of many words."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text.strip(" ")

    def _scrubbed(self, said: object) -> str:
        return excerpt(printable(self._without_key(str(said))), 300)


def _address(url: str) -> tuple[str, str]:
    """The base, and the host alone. The address is not repeated: it may hold a secret."""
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
    return url.rstrip("/").removesuffix("/chat/completions"), parts.hostname
