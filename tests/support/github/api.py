"""The REST routes. Each takes the repository, the call and the path's parameters, and returns (status, data)."""

import re
from dataclasses import dataclass

from support.github import shapes
from support.github.model import Pull, Refusal
from support.github.rules import obstacle

ROUTES = []


@dataclass
class Call:
    by: str
    query: dict
    body: dict
    accept: str = ""


class Redirect(Exception):
    def __init__(self, location, status=None):
        """Without a status: 301 for a read, 307 for a write."""
        self.location, self.status = location, status


def route(method, path, permission):
    pattern = re.sub(r"\{\w+\}", "([^/]+)", re.sub(r"(?<=^/commits/)\{ref\}|\{ref\}$|\{branch\}", "(.+)", path))

    def register(handler):
        ROUTES.append((method, re.compile(pattern), "/repos/{owner}/{repo}" + path, permission, handler))
        return handler

    return register


def _issue(repo, number, rest=""):
    if not (issue := repo.issues.get(int(number))):
        raise Refusal(404, "Not Found")
    if issue.deleted:
        raise Refusal(410, "This issue was deleted")
    if issue.moved_to:
        raise Redirect(f"{repo.hub.api}/repos/{issue.moved_to[0].name}/issues/{issue.moved_to[1]}{rest}")
    return issue


def _pull(repo, number):
    if not isinstance(pull := repo.issues.get(int(number)), Pull):
        raise Refusal(404, "Not Found")
    return pull


def _fits(text, field="body", longest=65536):
    if len(text or "") > longest:
        raise Refusal(422, "Validation Failed", {"message": f"{field} is too long (maximum is {longest} characters)"})
    return text


def _newest_first(items, call):
    items = sorted(items, key=lambda item: item.updated_at) if call.query.get("sort") == "updated" else items
    return [item for item in reversed(items) if call.query.get("state", "open") in ("all", item.state)]


@route("GET", "", "metadata:read")
def get_repository(repo, call):
    return 200, shapes.repository(repo)


@route("GET", "/collaborators/{username}/permission", "metadata:read")
def get_permission(repo, call, login):
    role = repo.roles.get(login, "read")  # As on a public repository.
    return 200, {"permission": {"maintain": "write", "triage": "read"}.get(role, role), "role_name": role}


@route("GET", "/issues", "issues:read")
def list_issues(repo, call):
    wanted = set(filter(None, call.query.get("labels", "").lower().split(",")))
    return 200, [
        shapes.issue(repo, each)
        for each in _newest_first(repo.issues.values(), call)
        if not (each.deleted or each.moved_to)
        and wanted <= {label.lower() for label in each.labels}
        and call.query.get("creator", each.by) == each.by
    ]


@route("POST", "/issues", "issues:write")
def create_issue(repo, call):
    title, body = _fits(call.body["title"], "title", 256), _fits(call.body.get("body", ""))
    number = repo.open_issue(title, body, labels=call.body.get("labels", ()), by=call.by)
    return 201, shapes.issue(repo, repo.issues[number])


@route("GET", "/issues/comments", "issues:read")
def list_all_comments(repo, call):
    found = (comment for issue in repo.issues.values() for comment in issue.comments)
    return 200, [shapes.comment(each) for each in sorted(found, key=lambda each: each.updated_at, reverse=True)]


def _rendered(repo, call, shape):
    """Only HTML has links to uploads that work without a browser's login."""
    ids = re.findall(r"/user-attachments/assets/(a-\d+)", shape["body"] or "")
    images = "".join(f'<img alt="" src="{repo.hub.signed(id)}">' for id in ids)
    return shape | ({"body_html": images} if "full+json" in call.accept else {})


@route("GET", "/issues/{issue_number}", "issues:read")
def get_issue(repo, call, number):
    return 200, _rendered(repo, call, shapes.issue(repo, _issue(repo, number)))


def _update(repo, call, issue):
    repo.edit_issue(issue.number, title=call.body.get("title"), body=_fits(call.body.get("body")), by=call.by)
    if call.body.get("state") == "closed":
        repo.close(issue.number, reason=call.body.get("state_reason", "completed"), by=call.by)


@route("PATCH", "/issues/{issue_number}", "issues:write")
def update_issue(repo, call, number):
    _update(repo, call, issue := _issue(repo, number))
    return 200, shapes.issue(repo, issue)


@route("GET", "/issues/{issue_number}/timeline", "issues:read")
def get_timeline(repo, call, number):
    return 200, shapes.timeline(_issue(repo, number, "/timeline"))


@route("GET", "/issues/{issue_number}/comments", "issues:read")
def list_comments(repo, call, number):
    return 200, [_rendered(repo, call, shapes.comment(each)) for each in _issue(repo, number, "/comments").comments]


@route("POST", "/issues/{issue_number}/comments", "issues:write")
def create_comment(repo, call, number):
    issue = _issue(repo, number, "/comments")
    repo.comment(issue.number, _fits(call.body["body"]).strip(), by=call.by)
    return 201, shapes.comment(issue.comments[-1])


@route("PATCH", "/issues/comments/{comment_id}", "issues:write")
def update_comment(repo, call, id):
    repo.edit_comment(id, _fits(call.body["body"]).strip())
    return 200, shapes.comment(repo.find_comment(id)[1])


@route("POST", "/issues/{issue_number}/labels", "issues:write")
def add_labels(repo, call, number):
    issue = _issue(repo, number, "/labels")
    repo.label(issue.number, *call.body["labels"], by=call.by)
    return 200, shapes.labels(issue.labels)


@route("DELETE", "/issues/{issue_number}/labels/{name}", "issues:write")
def remove_label(repo, call, number, name):
    issue = _issue(repo, number, "/labels")
    repo.unlabel(issue.number, name, by=call.by)
    return 200, shapes.labels(issue.labels)


@route("GET", "/labels", "issues:read")
def list_labels(repo, call):
    return 200, shapes.labels(repo.labels)


@route("POST", "/labels", "issues:write")
def create_label(repo, call):
    if repo.known_label(call.body["name"]):
        raise Refusal(422, "Validation Failed", {"field": "name", "code": "already_exists"})
    _fits(call.body.get("description"), "description", 100)
    repo.labels.append(call.body["name"])
    return 201, shapes.labels(repo.labels)[-1]


@route("POST", "/issues/{issue_number}/sub_issues", "issues:write")
def add_sub_issue(repo, call, number):
    parent = _issue(repo, number)
    child = next((each for each in repo.issues.values() if each.id == call.body["sub_issue_id"]), None)
    if not (child and repo.has_sub_issues):
        raise Refusal(404, "Not Found")
    if child.number in parent.sub_issues:
        raise Refusal(422, "Issue may not contain duplicate sub-issues")
    parent.sub_issues.append(child.number)
    return 201, shapes.issue(repo, parent)


@route("GET", "/git/ref/{ref}", "contents:read")
def get_ref(repo, call, ref):
    if not repo.head(repo.default_branch):
        raise Refusal(409, "Git Repository is empty.")
    if not (sha := repo.head(ref.removeprefix("heads/"))):
        raise Refusal(404, "Not Found")
    return 200, {"ref": f"refs/{ref}", "object": {"type": "commit", "sha": sha}}


@route("GET", "/git/matching-refs/{ref}", "contents:read")
def list_refs(repo, call, prefix):
    files = sorted(file for file in (repo.path / "refs" / prefix).rglob("*") if file.is_file())
    return 200, [
        {"ref": str(file.relative_to(repo.path)), "object": {"type": "commit", "sha": file.read_text().strip()}}
        for file in files
        if file.suffix != ".lock"
    ]


@route("POST", "/git/refs", "contents:write")
def create_ref(repo, call):
    raise AssertionError("army makes branches with git; only the probe's empty request comes to this route")


@route("DELETE", "/git/refs/{ref}", "contents:write")
def delete_ref(repo, call, ref):
    if not repo.head(branch := ref.removeprefix("heads/")):
        raise Refusal(422, "Reference does not exist")
    if branch == repo.default_branch:
        raise Refusal(422, "Cannot delete the default branch")
    repo.delete_branch(branch, by=call.by)
    return 204, None


@route("GET", "/pulls", "pulls:read")
def list_pulls(repo, call):
    owner, _, branch = call.query.get("head", "").partition(":")  # A bare name is ignored.
    found = _newest_first(repo.pulls, call)
    if branch:
        found = [each for each in found if each.branch == branch and repo.name.startswith(f"{owner}/")]
    return 200, [shapes.pull(repo, each) for each in found]


@route("POST", "/pulls", "pulls:write")
def create_pull(repo, call):
    text = {"title": _fits(call.body["title"], "title", 256), "body": _fits(call.body.get("body", ""))}
    number = repo.open_pull(call.body["head"], base=call.body["base"], by=call.by, **text)
    return 201, _pull_in_full(repo, repo.issues[number], unknown=True)


@route("GET", "/pulls/{pull_number}", "pulls:read")
def get_pull(repo, call, number):
    return 200, _pull_in_full(repo, _pull(repo, number), unknown=repo.mergeable_unknown)


@route("PATCH", "/pulls/{pull_number}", "pulls:write")
def update_pull(repo, call, number):
    pull = _pull(repo, number)
    if pull.merge_sha and "state" in call.body:
        raise Refusal(422, "Validation Failed", {"message": "state cannot be changed. The pull request was merged."})
    _update(repo, call, pull)
    return 200, _pull_in_full(repo, pull, unknown=True)


def _pull_in_full(repo, pull, *, unknown):
    state = "unknown" if unknown or pull.state != "open" else obstacle(repo, pull)[0]
    if state == "clean" and repo.merge_queue and pull.base == repo.default_branch:
        state = "blocked"  # Users report this for a pull request that only has to join the queue.
    mergeable = None if state == "unknown" else state != "dirty"
    return shapes.pull(repo, pull) | {"merged": bool(pull.merge_sha), "mergeable": mergeable, "mergeable_state": state}


@route("PUT", "/pulls/{pull_number}/merge", "contents:write")
def merge_pull(repo, call, number):
    pull, method = _pull(repo, number), call.body.get("merge_method", "merge")
    assert "sha" in call.body, "a merge without `sha` would land whatever the head is"
    if pull.state != "open" or repo.mergeable_unknown:
        raise Refusal(405, "Pull Request is not mergeable")
    if not call.body["sha"] == repo.head(pull.branch) == repo.pull_head(pull):
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    if method not in repo.merge_methods:
        kind = "Merge commits" if method == "merge" else f"{method.title()} merges"
        raise Refusal(405, f"{kind} are not allowed on this repository.")
    state, refusal = obstacle(repo, pull)
    if repo.merge_queue and pull.base == repo.default_branch and not refusal:
        refusal = "Repository rule violations found\n\nChanges must be made through the merge queue\n\n"
    if refusal and (state in ("draft", "dirty") or not (repo.admins_pass and repo.is_admins_token)):
        raise Refusal(405, refusal)
    text = {"title": call.body.get("commit_title"), "message": call.body.get("commit_message", "")}
    sha = repo.merge(pull.number, method=method, by=call.by, **text)
    return 200, {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@route("GET", "/pulls/{pull_number}/reviews", "pulls:read")
def list_reviews(repo, call, number):
    return 200, [shapes.review(each) for each in _pull(repo, number).reviews]


@route("GET", "/pulls/{pull_number}/comments", "pulls:read")
def list_review_comments(repo, call, number):
    pull = _pull(repo, number)
    return 200, [
        {"pull_request_review_id": review.id, "user": shapes.user(review.by), "path": path, "body": text}
        | ({"original_line": line} if line else {})
        | ({"line": line} if line and review.sha == repo.pull_head(pull) else {})
        for review in pull.reviews
        for path, line, text in review.inline
    ]


@route("POST", "/pulls/{pull_number}/requested_reviewers", "pulls:write")
def request_reviewers(repo, call, number):
    pull, logins = _pull(repo, number), call.body["reviewers"]
    if pull.by in logins:
        raise Refusal(422, "Review cannot be requested from pull request author.")
    if not set(logins) <= set(repo.roles):
        raise Refusal(422, "Reviews may only be requested from collaborators.")
    pull.requested_reviewers += [login for login in logins if login not in pull.requested_reviewers]
    return 201, shapes.pull(repo, pull)
