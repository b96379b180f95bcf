"""A message as a person sees it, and the reasons for which Feishu refuses one."""

import html
import re
from dataclasses import dataclass, field, replace


def nodes(value):
    """Every tagged object in a card, in reading order."""
    if isinstance(value, dict):
        if "tag" in value:
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from nodes(each)


@dataclass
class Message:
    id: str
    kind: str
    chat: str | None
    reply_to: str | None
    versions: list = field(default_factory=list)
    """Its content as it was sent, and after each change."""

    @property
    def content(self):
        return self.versions[-1]

    @property
    def first(self):
        """As it was sent."""
        return replace(self, versions=self.versions[:1])

    @property
    def text(self):
        return words(self.content)

    @property
    def title(self):
        return self.content["header"]["title"]["content"]

    @property
    def buttons(self):
        """By action."""
        found = (node for node in nodes(self.content) if node["tag"] == "button")
        return {node["behaviors"][0]["value"]["action"]: node for node in found}

    @property
    def pictures(self):
        """Each one's label and file."""
        return [(node["title"]["content"], node["img_key"]) for node in nodes(self.content) if node["tag"] == "img"]

    def value(self, action):
        return self.buttons[action]["behaviors"][0]["value"]


def words(content):
    if "text" in content:
        return content["text"]
    texts = (node for node in nodes(content) if "content" in node)
    return "\n".join(html.unescape(n["content"]) if n["tag"] == "markdown" else n["content"] for n in texts)


def objection(kind, content, size):
    """The code with which Feishu would refuse this content, if any."""
    text = words(content)
    if size > (150_000 if kind == "text" else 30_000):
        return 230025
    if re.search(r"\w@[\w-]+\.[a-z]{2}|(?<![0-9a-z])1[3-9]\d{9}(?![0-9a-z])", text):
        return 230028
    if kind == "text":
        return None
    found = list(nodes(content))
    markdown = "\n".join(node["content"] for node in found if node["tag"] in ("markdown", "lark_md"))
    names = [node["name"] for node in found if "name" in node]
    values = [each.get("value", {}) for node in found for each in node.get("behaviors", ())]
    wrong = (
        content.get("schema") != "2.0",
        len(found) > 200,
        any(node["tag"] == "action" or node.get("content") == "" for node in found),
        len(names) != len(set(names)),
        not all(isinstance(value, dict) for value in values),
        re.search(r"!\[[^\]]*\]\(https?:|<at ", markdown),
        len(re.findall(r"^\|? *-{3,} *\|", markdown, re.MULTILINE)) > 3,
    )
    return 230099 if any(wrong) else None
