"""Whether `auto-eligible` counts: someone with write access set it, and nobody without has edited or reopened since."""

from army.catalogue import Phrase
from army.core.forge_types import ELIGIBLE
from army.forge.github.labels import changes_of, is_overdue
from army.forge.github.repo import Repo, login_of
from army.forge.github.wire import Json, epoch, lagging

# REST shows no edits of a body. `editor` is only the last one, and ticking a checkbox makes a person that.
_EDITS = """query($owner:String!,$name:String!,$number:Int!){repository(owner:$owner,name:$name){issue(number:$number){
body lastEditedAt editor{...who} userContentEdits(first:100){nodes{editedAt editor{...who}}}}}}
fragment who on Actor{login type:__typename ...on User{id:databaseId} ...on Bot{id:databaseId}}"""


def vet(repo: Repo, issue: Json, timeline: list[Json]) -> tuple[str, str | None]:
    """The body that was judged, and why the label does not count for it, if it does not."""
    body = issue.get("body") or ""
    labelling = (changes_of(ELIGIBLE, timeline) or [{}])[-1]
    turns = [item for item in timeline if item.get("event") in ("closed", "reopened")]
    turn = turns[-1] if turns and issue["state"] == "open" else {}
    for last, is_late in ((labelling, labelling.get("event") != "labeled"), (turn, turn.get("event") == "closed")):
        if is_late and not is_overdue(repo, f"event of {issue['number']} after {last.get('id')}"):
            raise lagging("github.forge_lagging.labelling", number=issue["number"])
    if labelling.get("event") != "labeled":
        return body, Phrase("github.distrust.unknown", label=ELIGIBLE)
    if not repo.trusts(labelling["actor"]):
        return body, Phrase("github.distrust.label", label=ELIGIBLE, who=_outsider(labelling["actor"]))
    reopener = turn["actor"] if turn.get("event") == "reopened" else None
    for item in timeline[timeline.index(labelling) :]:
        if item is turn and not repo.trusts(reopener):
            return body, Phrase("github.distrust.reopened", who=_outsider(reopener))
        if item.get("event") == "renamed" and not repo.trusts(item["actor"]):
            return body, Phrase("github.distrust.title", label=ELIGIBLE, who=_outsider(item["actor"]))
    history = _edit_history(repo, issue, labelling)
    last = {"editedAt": history["lastEditedAt"], "editor": history["editor"]}
    for edit in (last, *(history["userContentEdits"] or {}).get("nodes", ())):
        # Times are in whole seconds, so a tie counts as edited.
        if epoch(edit["editedAt"]) >= epoch(labelling["created_at"]) and not repo.trusts(_editor(edit)):
            return history["body"], Phrase("github.distrust.text", label=ELIGIBLE, who=_outsider(_editor(edit)))
    return history["body"], None


def _edit_history(repo: Repo, issue: Json, labelling: Json) -> Json:
    """GraphQL has no conditional requests, so its answer is kept until it can have changed."""
    number = issue["number"]
    # The one person who can edit without write access is the author, who might also put the old text back.
    occasion = [labelling["id"], None if repo.trusts(issue["user"]) else issue["updated_at"]]
    kept = repo.recall(f"edits of {number}")
    if kept.get("occasion") == occasion and kept["body"] == (issue.get("body") or ""):
        return kept
    is_armys_text = repo.recall(f"opened {number}").get("body", "") == issue.get("body")
    if repo.trusts(issue["user"]) and (is_armys_text or epoch(issue["updated_at"]) <= epoch(labelling["created_at"])):
        untouched = {"body": issue.get("body") or "", "lastEditedAt": None, "editor": None, "userContentEdits": None}
        repo.remember(f"edits of {number}", untouched | {"occasion": occasion})
        return untouched
    owner, name = issue["repository_url"].split("/")[-2:]
    answer = repo.client.graphql(
        _EDITS, Phrase("github.to.show_edits", number=number), owner=owner, name=name, number=number
    )
    history: Json = answer["repository"]["issue"] | {"occasion": occasion}
    repo.remember(f"edits of {number}", history)
    return history


def _editor(edit: Json) -> Json | None:
    return {"id": None} | edit["editor"] if edit["editor"] else None


def _outsider(user: Json | None) -> str:
    is_bot = user is not None and user.get("type") == "Bot"
    return Phrase("github.distrust.bot" if is_bot else "github.distrust.outsider", login=login_of(user))
