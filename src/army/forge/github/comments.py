"""Comments, and the marker by which army finds again what it wrote."""

import re
from urllib.parse import quote, unquote

from army.catalogue import Phrase
from army.core.forge_types import Comment, Issue, Pull
from army.forge.github.repo import Repo, login_of
from army.forge.github.wire import Json, epoch
from army.text.escape import clip

LONGEST_BODY = 65000  # GitHub takes 65,536 characters, and the marker needs some.
# On a line of its own, so that a reply which quotes army's comment is still the person's.
_MARKER = re.compile(r"^<!-- army:(\S+) -->(?:\r?\n|\Z)", re.MULTILINE)


def marked(key: str, body: str) -> str:
    """The marker goes first, where no unclosed code block can show it."""
    return f"<!-- army:{quote(key, safe=':/')} -->\n{body}"


def unmarked(body: str | None) -> tuple[str | None, str]:
    """The key, and the text without its marker."""
    found = _MARKER.search(body or "")
    return unquote(found[1]) if found else None, _MARKER.sub("", body or "", count=1)


def read_comment(repo: Repo, raw: Json) -> Comment:
    key, text = unmarked(raw.get("body"))
    own = key is not None and repo.is_army(raw["user"])
    return Comment(
        id=str(raw["id"]),
        author=login_of(raw["user"]),
        body=text if own else raw.get("body") or "",
        at=epoch(raw["created_at"]),
        # With a marker it is not a person speaking, even if another installation of army wrote it.
        trusted=key is None and repo.trusts(raw["user"]),
        edited=raw["updated_at"] != raw["created_at"],
        key=key if own else None,
    )


def read_timeline(repo: Repo, number: int) -> list[Json]:
    """Comments, label changes, renames and reviews in one request, oldest first."""
    return repo.every(f"issues/{number}/timeline", Phrase("github.to.show_history", number=number))


def comments_in(repo: Repo, timeline: list[Json]) -> tuple[Comment, ...]:
    return tuple(read_comment(repo, item) for item in timeline if item.get("event") == "commented")


class Comments:
    _repo: Repo

    def put_comment(self, on: Issue | Pull, key: str, body: str) -> Comment:
        body = clip(body, LONGEST_BODY)
        seen = next((comment for comment in on.comments if comment.key == key), None)
        if seen and (updated := self._update_comment(seen, key, body)):
            return updated
        doing = Phrase("github.to.comment", number=on.number)
        with self._repo.creating():
            # `on` may be older than a write whose reply was lost.
            is_new = self._repo.is_first_try(f"comment {key} on {on.number}") and not seen
            for raw in () if is_new else self._repo.every(f"issues/{on.number}/comments", doing):
                is_it = unmarked(raw.get("body"))[0] == key and self._repo.is_army(raw["user"])
                if is_it and (updated := self._update_comment(read_comment(self._repo, raw), key, body)):
                    return updated
            reply = self._repo.send("POST", f"issues/{on.number}/comments", {"body": marked(key, body)})
        return read_comment(self._repo, reply.expect(doing, 201))

    def add_comment(self, number: int, body: str, author: str) -> None:
        # It comes from army's account, so a pasted marker would make it army's own.
        body = _MARKER.sub(lambda found: "\u2060" + found[0], body)
        self._repo.send("POST", f"issues/{number}/comments", {"body": body}).expect(
            Phrase("github.to.comment", number=number), 201
        )

    def _update_comment(self, comment: Comment, key: str, body: str) -> Comment | None:
        """None if someone has deleted it."""
        if comment.body.strip() == body.strip():
            return comment
        reply = self._repo.send("PATCH", f"issues/comments/{comment.id}", {"body": marked(key, body)})
        return None if reply.status == 404 else read_comment(self._repo, reply.expect(Phrase("github.to.edit_comment")))
