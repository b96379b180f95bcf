"""Files that GitHub serves outside its API: job logs, and images uploaded to issues."""

import html
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from army.core.forge_types import Attachments
from army.forge.github.hosts import certificates
from army.forge.github.repo import Repo
from army.forge.github.wire import Json

if TYPE_CHECKING:
    from requests import PreparedRequest, Response

LOG_TAIL_BYTES = 60_000
LARGEST_IMAGE = 10 * 2**20
MOST_IMAGES = 10
_CHUNK = 2**16
_IMAGE_TYPES = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/webp": "webp"}
_TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)
# No segment can be `..`, so a link cannot steer the token to another page of the site.
_UPLOAD = r"/(?:user-attachments/assets|storage/user/\d+/files|[\w-]+/\w[\w.-]*/assets/\d+)/[\w-]+"
_OLD_UPLOAD = r"https://(?:private-)?user-images\.githubusercontent\.com/\d+/[\w-]+\.\w+(?:\?jwt=[\w.-]+)?"


def log_tail(url: str) -> str:
    """Empty if it cannot be read. The link is signed and leads to another host, so it gets no token."""
    tail = b""
    try:
        with _download(url, token=None) as response:
            for chunk in response.iter_content(_CHUNK):
                tail = (tail + chunk)[-LOG_TAIL_BYTES:]
    except OSError:
        return ""
    if len(tail) == LOG_TAIL_BYTES:
        tail = tail.partition(b"\n")[2] or tail
    return _TIMESTAMP.sub("", tail.decode("utf-8-sig", errors="replace"))


class Uploads:
    """The images that people dropped into the issues and pull requests numbered `on`."""

    def __init__(self, repo: Repo, site: str, on: Sequence[int]) -> None:
        self._repo, self._site, self._on = repo, site, on

    def in_texts(self, texts: Sequence[str]) -> Attachments:
        pattern = re.escape(self._site) + _UPLOAD + (f"|{_OLD_UPLOAD}" if self._site == "https://github.com" else "")
        urls = list(dict.fromkeys(url for text in texts for url in re.findall(pattern, text, re.ASCII)))
        found = {url: self._image(url) for url in urls[:MOST_IMAGES]}
        return Attachments(dict(filter(None, found.values())), tuple(url for url in urls if not found.get(url)))

    def _image(self, url: str) -> tuple[str, bytes] | None:
        name = url.partition("?")[0].rpartition("/")[2].partition(".")[0]
        token = self._repo.client.login.token if url.startswith(f"{self._site}/") else None
        if image := _image_at(url, token, name):
            return image
        # In a private repository that address wants a browser's login. The rendered text has a signed one.
        pages = (each.get("body_html") or "" for each in self._rendered if url in (each.get("body") or ""))
        links = (html.unescape(link) for page in pages for link in re.findall(r'<img[^>]* src="([^"]+)"', page))
        signed = next((link for link in links if name in link.partition("?")[0] and link != url), None)
        return _image_at(signed, None, name) if signed else None

    @cached_property
    def _rendered(self) -> list[Json]:
        found = []
        for path in (f"/repos/{self._repo.name}/issues/{number}" for number in self._on):
            issue, comments = map(self._repo.client.rendered, (path, f"{path}/comments?per_page=100"))
            if issue.status == comments.status == 200:
                found += [issue.data, *(each for each in comments.data if self._repo.trusts(each["user"]))]
        return found


def _image_at(url: str, token: str | None, name: str) -> tuple[str, bytes] | None:
    """Its file name and content. None if it is gone, too large or not an image."""
    with suppress(OSError), _download(url, token) as response:
        suffix = _IMAGE_TYPES.get(response.headers.get("content-type", "").partition(";")[0])
        if suffix and (content := _at_most(LARGEST_IMAGE, response.iter_content(_CHUNK))):
            return f"{name[:80]}.{suffix}", content
    return None


def _at_most(size: int, chunks: Iterator[bytes]) -> bytes | None:
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > size:
            return None
    return bytes(content)


@contextmanager
def _download(url: str, token: str | None) -> Iterator["Response"]:
    import requests

    # Given as `auth`, so that ~/.netrc is not used instead. requests drops the header on a redirect to another host.
    def authorise(request: "PreparedRequest") -> "PreparedRequest":
        if token:
            request.headers["Authorization"] = f"token {token}"
        return request

    with requests.get(url, auth=authorise, stream=True, timeout=30, verify=certificates()) as response:
        response.raise_for_status()
        yield response
