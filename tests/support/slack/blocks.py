"""A message as a person sees it, what in it would ring or link, and the reasons for which Slack refuses one."""

import json
import re
from dataclasses import dataclass, field

LONGEST = {
    "header": {"text": 150},
    "section": {"text": 3000},
    "button": {"text": 75, "value": 2000, "action_id": 255},
    "image": {"alt_text": 2000, "title": 2000},
    "input": {"label": 2000},
    "link": {"url": 3000},
    "text": {"text": 12_000},
    "modal": {"title": 24, "submit": 24, "private_metadata": 3000},
    "confirm": {"title": 100, "text": 300, "confirm": 30},
    "option": {"text": 75, "value": 150},
}
MOST_ELEMENTS = {"actions": 25, "context": 10}


def nodes(value):
    """Every typed object, in reading order."""
    if isinstance(value, dict):
        if "type" in value:
            yield value
        if value.get("type") == "button" and "confirm" in value:
            yield value["confirm"] | {"type": "confirm", "confirm": value["confirm"].get("confirm", "Yes")}
        yield from (option | {"type": "option"} for option in value.get("options", ()))
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from nodes(each)


def words(value):
    """The text of blocks, with bold as `**bold**` and a link as `[label](url)`."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(words, value)))
    if value["type"] in ("rich_text_section", "rich_text_preformatted"):
        return "".join(map(words, value["elements"]))
    if value["type"] == "link":
        return f"[{value['text']}]({value['url']})"
    if isinstance(text := value.get("text"), str):
        return f"**{text}**" if value.get("style", {}).get("bold") else text
    return words(
        [value[name] for name in ("text", "title", "label", "element") if name in value] or value.get("elements", [])
    )


def live_parts(content):
    """What Slack would turn into a mention, or into a link that army did not make."""
    parsed = [content["text"], *(node["text"] for node in nodes(content["blocks"]) if node["type"] == "mrkdwn")]
    found = [each for text in parsed for each in re.findall(r"<[^>]*>|@\w+|https?://\S+|www\.\S+", text)]
    kinds = ("broadcast", "user", "usergroup", "channel", "markdown")
    return found + [node for node in nodes(content["blocks"]) if node["type"] in kinds]


def objection(holder, files, most_blocks=50):
    """The error with which Slack would refuse this message or view, if any."""
    blocks = holder["blocks"]
    if len(json.dumps(blocks, ensure_ascii=False, separators=(",", ":"))) > 12_000:
        return "msg_blocks_too_long"
    if len(holder.get("text", "")) > 4000:
        return "msg_too_long"
    wrong = [len(blocks) > most_blocks]
    for node in nodes(holder):
        for name, most in LONGEST.get(node["type"], {}).items():
            text = node[name]["text"] if isinstance(node[name], dict) else node[name]
            wrong.append(not 0 < len(text.encode("utf-16-le")) // 2 <= most)
        if "elements" in node:
            ids = [each["action_id"] for each in node["elements"] if "action_id" in each]
            wrong += [not 0 < len(node["elements"]) <= MOST_ELEMENTS.get(node["type"], 1000), len(set(ids)) < len(ids)]
        wrong.append(node["type"] == "button" and node.get("style", "primary") not in ("primary", "danger"))
        wrong.append(node["type"] == "image" and node["slack_file"]["id"] not in files)
    return "invalid_blocks" if any(wrong) else None


@dataclass
class Message:
    chat: str
    ts: str
    thread: str | None
    versions: list = field(default_factory=list)
    """Its content as it was sent, and after each change."""
    only_for: str | None = None

    @property
    def id(self):
        return f"{self.chat}:{self.ts}"

    @property
    def content(self):
        return self.versions[-1]

    @property
    def text(self):
        return words(self.content["blocks"])

    @property
    def title(self):
        """Without the dot that gives its tone."""
        return self.content["blocks"][0]["text"]["text"].partition(" ")[2]

    @property
    def buttons(self):
        """By action."""
        found = (node for node in nodes(self.content["blocks"]) if node["type"] == "button")
        return {json.loads(node["value"])["action"]: node for node in found}

    @property
    def pictures(self):
        """Each one's label and file."""
        images = (node for node in nodes(self.content["blocks"]) if node["type"] == "image")
        return [(node["title"]["text"], node["slack_file"]["id"]) for node in images]

    def value(self, action):
        return json.loads(self.buttons[action]["value"])
