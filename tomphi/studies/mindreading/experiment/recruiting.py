"""What a participant is told of consent and payment, and the addresses that the page uses."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from tomphi.errors import InputError
from tomphi.tables.encoding import decode
from tomphi.tables.files import read_bytes

MAX_CHARACTERS = 50_000
# A first part with a dot is a host that lacks its https://, unless it is a script.
_PATH = re.compile(r"(/(?!/)|\.\.?/|\?|[\w-]+(\.(php\d?|cgi|py|pl|aspx?|jsp|html?))?([/?]|\Z))\S*")

# What a participant would see as raw markup, or as noise.
_MARKUP = {
    "RTF": rb"\A\W*\\rtf",
    "a PDF": rb"\A%PDF-",
    "a word processor's document": rb"\A(PK\x03\x04|\xd0\xcf\x11\xe0)",
    "HTML": rb"(?i)</(html|body|div|p|h\d|li|b|strong)>",
    "LaTeX": rb"\\(documentclass|begin\{|section\*?\{)",
    "Markdown": rb"(?m)^#{1,6} \w|(?<!\*)\*\*\w[^*\n]*\*\*|\]\((https?|mailto):",
}


def read_consent(path: Path, encoding: str | None) -> str:
    data = read_bytes(path)
    for name, sign in _MARKUP.items():
        if re.search(sign, data):
            raise InputError(
                f"{path}: is {name}, and the page shows a consent form as it stands. Save it as "
                "plain text, with a paragraph on each line."
            )
    return decode(data, path, encoding)


def _is_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(whole) and not re.search(r"\s", text)


def check_post(address: str) -> None:
    if not (_is_url(f"https:{address}") or _is_url(address) or _PATH.fullmatch(address)):
        raise InputError(
            "--post: answers can be posted to an address, as https://lab.example/save, or to a "
            f"path on the page's own site, as /save; not to {address!r}"
        )


@dataclass(frozen=True)
class Recruiting:
    consent: str | None = None  # the form's text
    contact: str | None = None
    completion_code: str | None = None
    return_url: str | None = None
    decline_url: str | None = None

    def for_page(self) -> dict[str, str | None]:
        for name, text in vars(self).items():
            flag = "--" + name.replace("_", "-")
            if text is not None and not 0 < len(text.strip()) <= MAX_CHARACTERS:
                raise InputError(f"{flag}: must hold 1 to {MAX_CHARACTERS:,} characters")
            if text and name.endswith("url") and not _is_url(text):
                raise InputError(f"{flag}: must be an address with https://, not {text!r}")
        if "://" in (self.completion_code or ""):
            raise InputError("--completion-code: is an address; give that as --return-url")
        return {name: text and text.strip() for name, text in vars(self).items()}

    def advice(self, post: str | None) -> Iterator[str]:
        if not self.consent:
            yield "The consent form is a general one. Before you recruit, give yours as --consent."
        if not self.contact:
            yield "No --contact: a participant whose answers cannot be sent has nobody to ask."
        if not post and (self.completion_code or self.return_url):
            yield (
                "Warning: without --post, a participant can claim payment and never send you the "
                "answers. On a server with PHP, add --post save.php."
            )
        if post and self.consent:
            yield (
                "Your consent form should say that the start and each finished story are sent, "
                "and are kept if a participant stops early."
            )
        if post and not post.endswith("save.php"):
            yield "Your server must reply to each post with the CSV's `attempt`, as save.php does."
        if post and not _is_url(post):
            yield f"Answers go to {post!r} on the site that serves the page, so it needs a server."
