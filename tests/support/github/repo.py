"""One repository: its state, and what people do to it. The API's writes go through the same verbs."""

import re
from dataclasses import replace
from functools import wraps

from support.github.gitstore import GitStore
from support.github.model import OPERATOR, TRIAGER, WRITER, CiRun, Comment, Event, Issue, Job, Pull, Refusal, Review

CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)", re.IGNORECASE)


def verb(method):
    """Atomic, as seen by a request on another thread."""

    @wraps(method)
    def locked(self, *args, **options):
        with self.hub.lock:
            return method(self, *args, **options)

    return locked


class Repo(GitStore):
    def __init__(self, hub, name, default_branch):
        self.hub, self.name, self.id = hub, name, hub.next_id()
        super().__init__(hub.root / f"{self.id}.git", default_branch)
        self.default_branch = default_branch
        self.issues = {}
        """By number, pull requests among them."""
        self.labels = ["bug"]
        self.roles = {OPERATOR: "admin", WRITER: "write", TRIAGER: "triage"}
        self.statuses = {}
        """For each commit, what was posted through the API, oldest first."""
        self.large_files = {}
        self.runs = {}
        self.ci = None
        """`(sha, attempt) -> [Job]`, asked at the first look at a commit, while a job is pending, and on a re-run."""
        # Settings. The rules protect the default branch.
        self.merge_methods = {"squash", "merge", "rebase"}
        self.required_reviews = 0
        self.required_checks = []
        self.require_up_to_date = False
        self.merge_queue = False
        self.code_owner = None
        self.require_resolution = False
        self.require_signatures = False
        self.linear_history = False
        self.awaits_deployment = False
        """A required deployment has not succeeded. Of branch protection, REST does not show that rule."""
        self.restricts_updates = False
        self.broken_rule = None
        self.rules_in = "protection"
        """Or `ruleset`."""
        self.admins_pass = True
        """As they do unless the protection says otherwise."""
        self.army_branch_rules = []
        self.private = False
        self.lacks = None
        """`plan`: a free plan has no rules. `server`: an older Enterprise Server has none of the newer calls."""
        self.has_sub_issues = True
        # Faults
        self.mergeable_unknown = False
        self.lagging_heads = False
        """While set, a pull request's `head.sha` stays where it was last shown."""

    @property
    def url(self):
        return f"{self.hub.url}/{self.name}"

    @property
    def is_admins_token(self):
        return self.roles.get(self.hub.account) == "admin"

    @property
    def pulls(self):
        return [each for each in self.issues.values() if isinstance(each, Pull)]

    @verb
    def rename(self, name):
        self.name = name
        self.hub.repos[name.lower()] = self

    # Issues

    @verb
    def open_issue(self, title, body="", *, labels=(), by=OPERATOR):
        """Labels are recorded as the author's act, as those of an issue template are."""
        number = self._add(Issue, by, title, body).number
        self.label(number, *labels, by=by)
        return number

    @verb
    def edit_issue(self, number, *, title=None, body=None, by=OPERATOR):
        issue = self.issues[number]
        if title not in (None, issue.title):
            self._record(issue, by, "renamed", rename={"from": issue.title, "to": title})
            issue.title = title
        if body not in (None, issue.body):
            issue.edits = [*(issue.edits or [(issue.by, issue.at)]), (by, self._touch(issue))]
            issue.body = body

    @verb
    def close(self, number, *, reason="completed", by=OPERATOR):
        """An issue or a pull request."""
        if (issue := self.issues[number]).state == "open":
            if isinstance(issue, Pull):
                self.pull_head(issue)
            self._record(issue, by, "closed")
            issue.closed_by = by
        issue.state, issue.reason = "closed", reason

    @verb
    def reopen(self, number, *, by=OPERATOR):
        issue = self.issues[number]
        issue.state, issue.reason = "open", "reopened"
        self._record(issue, by, "reopened")

    @verb
    def delete_issue(self, number):
        self.issues[number].deleted = True

    @verb
    def transfer_issue(self, number, to):
        issue = self.issues[number]
        issue.moved_to = (to, to.open_issue(issue.title, issue.body, labels=issue.labels, by=issue.by))

    @verb
    def label(self, number, *names, by=OPERATOR):
        issue = self.issues[number]
        for name in names:
            if not self.known_label(name):
                self.labels.append(name)
            if (name := self.known_label(name)) not in issue.labels:
                issue.labels.append(name)
                self._record(issue, by, "labeled", label={"name": name, "color": "ededed"})

    @verb
    def unlabel(self, number, name, *, by=OPERATOR):
        issue = self.issues[number]
        if (name := self.known_label(name)) not in issue.labels:
            raise Refusal(404, "Label does not exist")
        issue.labels.remove(name)
        self._record(issue, by, "unlabeled", label={"name": name, "color": "ededed"})

    def known_label(self, name):
        return next((each for each in self.labels if each.lower() == name.lower()), None)

    @verb
    def comment(self, number, body, *, by=OPERATOR):
        issue = self.issues[number]
        now = self._touch(issue)
        issue.comments.append(Comment(self.hub.next_id(), by, body, now, now))
        return issue.comments[-1].id

    @verb
    def edit_comment(self, id, body):
        """The issue's `updated_at` stays, since nothing promises that it moves."""
        _, comment = self.find_comment(id)
        comment.body, comment.updated_at = body, self.hub.now()

    @verb
    def delete_comment(self, id):
        issue, comment = self.find_comment(id)
        issue.comments.remove(comment)

    def find_comment(self, id):
        for issue in self.issues.values():
            for comment in issue.comments:
                if comment.id == int(id):
                    return issue, comment
        raise Refusal(404, "Not Found")

    # Branches and pull requests

    @verb
    def push(self, branch, files, *, message="Change files", start=None, by=OPERATOR):
        """One commit. A new branch begins at `start`, or at the default branch."""
        parent = self.head(branch) or start or self.head(self.default_branch)
        sha = self.commit(self.tree_with(parent, files), [parent] if parent else [], message, by)
        self.git("update-ref", f"refs/heads/{branch}", sha)
        return sha

    @verb
    def delete_branch(self, branch, *, by=OPERATOR):
        for pull in self.pulls:
            if pull.state == "open" and branch in (pull.branch, pull.base):
                self.close(pull.number, by=by)
        self.git("update-ref", "-d", f"refs/heads/{branch}")

    def refuse_pushes(self, message):
        """Over HTTP, until called with None."""
        hook = self.path / "hooks/pre-receive"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\ncat <<'END'\n{message}\nEND\nexit 1\n" if message else "#!/bin/sh\n")
        hook.chmod(0o755)

    @verb
    def open_pull(self, branch, *, base=None, title="A change", body="", fork=False, by=OPERATOR):
        """With `fork`, the branch of that name in someone's fork."""
        base = base or self.default_branch
        for side, name in (("head", branch), ("base", base)):
            if not self.head(name):
                raise Refusal(422, "Validation Failed", {"field": side, "code": "invalid"})
        if any((p.branch, p.base, p.fork, p.state) == (branch, base, fork, "open") for p in self.pulls):
            owner = self.name.partition("/")[0]
            raise Refusal(422, "Validation Failed", {"message": f"A pull request already exists for {owner}:{branch}."})
        if self.contains(self.head(base), self.head(branch)):
            raise Refusal(422, "Validation Failed", {"message": f"No commits between {base} and {branch}"})
        return self._add(Pull, by, title, body, branch=branch, base=base, fork=fork, last_head=self.head(branch)).number

    @verb
    def retarget(self, number, base):
        self.issues[number].base = base
        self._touch(self.issues[number])

    @verb
    def review(self, number, state, body="", *, inline=(), by=WRITER):
        """`state`: APPROVED, CHANGES_REQUESTED or COMMENTED. `inline`: (path, line, text) for each comment."""
        pull = self.issues[number]
        if by == pull.by and state != "COMMENTED":
            raise Refusal(422, "Can not approve your own pull request")
        review = Review(self.hub.next_id(), by, state, body, self._touch(pull), self.pull_head(pull), list(inline))
        pull.reviews.append(review)
        return review.id

    @verb
    def dismiss_review(self, number, id):
        next(review for review in self.issues[number].reviews if review.id == id).state = "DISMISSED"
        self._touch(self.issues[number])

    @verb
    def enqueue(self, pull, by):
        pull.queued = self.head(pull.branch)
        self._record(pull, by, "added_to_merge_queue")

    @verb
    def leave_queue(self, number, *, merged, by="github-merge-queue[bot]"):
        """The queue's checks have ended, or someone takes the pull request out."""
        pull = self.issues[number]
        assert pull.queued == self.head(pull.branch), "that commit is not in the queue"
        pull.queued = None
        self._record(pull, by, "removed_from_merge_queue")
        if merged:
            self.merge(number, by=by)

    def lag(self, number, *, labels=False, events=False):
        """From now on the issue's list of labels, or its history, stays as it is. Without either, both catch up."""
        issue = self.issues[number]
        issue.listed_labels = list(issue.labels) if labels else None
        issue.listed_events = len(issue.events) if events else None

    def pull_head(self, pull):
        if pull.state == "open" and not self.lagging_heads:
            pull.last_head = self.head(pull.branch) or pull.last_head
        return pull.last_head

    @verb
    def merge(self, number, *, method="squash", title=None, message="", by=OPERATOR):
        """By hand, as an admin whom no rule stops."""
        pull = self.issues[number]
        base, head = self.head(pull.base), self.head(pull.branch)
        if pull.state != "open" or not (tree := self.merged_tree(base, head)):
            raise Refusal(405, "Pull Request is not mergeable")
        text = f"{title or f'{pull.title} (#{number})'}\n\n{message}"
        if method == "rebase":  # Simpler than GitHub's: the branch's commits become one.
            text = self.log(head)[0]
        pull.merge_sha = self.commit(tree, [base, head] if method == "merge" else [base], text, by)
        self.git("update-ref", f"refs/heads/{pull.base}", pull.merge_sha, base)
        self.close(number, by=by)
        pull.last_head = head
        if pull.base == self.default_branch:
            for named in map(int, CLOSES.findall(f"{pull.body}\n{text}")):
                if named in self.issues:
                    self.close(named, by=by)
        return pull.merge_sha

    # CI

    @verb
    def set_ci(self, commit, *jobs):
        """The jobs of a commit, or of a branch's head. A job keeps its id until it is run again."""
        sha = self.head(commit) or commit
        run = self.runs.setdefault(sha, CiRun(self.hub.next_id(), sha, self.hub.now(), []))
        run.jobs, run.scripted = list(jobs), False

    def ci_command(self, command, name="test"):
        """Let CI be this shell command, run in a checkout of each commit."""

        def run(sha, attempt):
            done = self.run_in_checkout(sha, command)
            return [Job(name, "failure" if done.returncode else "success", done.stdout + done.stderr)]

        self.ci = run

    def ci_run(self, sha):
        run = self.runs.get(sha)
        if self.ci and run is None:
            run = self.runs[sha] = CiRun(self.hub.next_id(), sha, self.hub.now(), self.ci(sha, 1), scripted=True)
        elif self.ci and run and run.scripted and any(job.state in ("pending", "waiting") for job in run.jobs):
            run.jobs = self.ci(sha, run.attempt)
        return run

    @verb
    def rerun(self, sha):
        """The failed jobs are pending until `ci` or `set_ci` says otherwise."""
        run = self.runs[sha]
        run.attempt, run.at = run.attempt + 1, self.hub.now()
        run.jobs = [
            replace(j, state="pending", log="") if j.via == "actions" and j.state != "success" else j for j in run.jobs
        ]

    def _add(self, kind, by, title, body, **more):
        number, now = len(self.issues) + 1, self.hub.now()
        self.issues[number] = kind(self.hub.next_id(), number, by, title, body, now, now, **more)
        return self.issues[number]

    def _touch(self, issue):
        issue.updated_at = self.hub.now()
        return issue.updated_at

    def _record(self, issue, by, kind, **detail):
        issue.events.append(Event(self.hub.next_id(), by, kind, self._touch(issue), detail))
