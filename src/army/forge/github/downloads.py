"""Files that GitHub serves outside its API: job logs, and images uploaded to issues."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from army.forge.github.hosts import certificates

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


def uploaded_images(texts: Sequence[str], site: str, token: str) -> dict[str, bytes]:
    """Whatever is gone, too large or not an image is left out: the text still has its link."""
    pattern = re.escape(site) + _UPLOAD + (f"|{_OLD_UPLOAD}" if site == "https://github.com" else "")
    urls = dict.fromkeys(url for text in texts for url in re.findall(pattern, text, re.ASCII))
    images = {}
    for url in list(urls)[:MOST_IMAGES]:
        with suppress(OSError), _download(url, token if url.startswith(f"{site}/") else None) as response:
            suffix = _IMAGE_TYPES.get(response.headers.get("content-type", "").partition(";")[0])
            if suffix and (content := _at_most(LARGEST_IMAGE, response.iter_content(_CHUNK))):
                name = url.partition("?")[0].rpartition("/")[2].partition(".")[0]
                images[f"{name[:80]}.{suffix}"] = content
    return images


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
