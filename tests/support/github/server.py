"""The server: authentication, faults, ETags, paging and the request log around the routes."""

import base64
import hashlib
import itertools
import json
import re
import subprocess
import threading
import time
import traceback
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from support.github import api_ci, api_rules, shapes, spec  # noqa: F401 (api_ci registers its routes)
from support.github.api import ROUTES, Call, Redirect
from support.github.app import App
from support.github.gitstore import environment
from support.github.model import OPERATOR, Refusal, Request
from support.github.projects import ProjectBoard
from support.github.repo import Repo
from support.github.wire import Drop, Listener

_GIT = re.compile(r"/(?P<name>[^/]+/[^/]+)\.git(?P<rest>/.*)")
_REPO = re.compile(r"(?:/repos/(?P<name>[^/]+/[^/]+)|/repositories/(?P<id>\d+))(?P<rest>.*)")
_API = "/api/v3"


@dataclass
class Fault:
    pattern: str
    after: bool
    status: int | None
    message: str
    times: float


class GitHub:
    """Leaving the `with` block fails the test if a request or a reply broke GitHub's description of its API."""

    def __init__(self, root, *, check_replies=True, tls=None, host=None):
        """With `host` it goes by that name, which only a `Proxy` can find."""
        self.root, self.check_replies = root, check_replies
        self.lock = threading.RLock()
        self.next_id = itertools.count(1000).__next__
        self.repos = {}
        self.token = "stand-in-token-0123456789"
        self.account = OPERATOR
        """Whose token it is. A name that ends in `[bot]` is an App's, which may not call /user."""
        self.app = None
        """Set by `install_app`. From then on only the App's tokens count."""
        self.denied = set()
        """Permissions that the token lacks, such as `checks:read` or `contents:write`."""
        self.metered = False
        """Send the rate-limit headers, as github.com does. army then paces its writes, which slows long stories."""
        self.frozen_at = None
        """The time of all that happens while it is set. Else times have fractions, to keep quick tests in order."""
        self.on_write = None
        """`(when, request)`, with `when` "before" or "after", around each write and push. It may raise `Drop`."""
        self.board = ProjectBoard(self)
        self.requests = []
        """To the API. `transfers` has git's, and the downloads."""
        self.transfers = []
        self.problems = []
        self._faults, self._limit, self._files, self._completed = [], None, {}, {}
        self._site, self._storage = Listener(self._serve, tls), Listener(self._serve_storage)
        self.port = self._site.server_port
        self.url = f"https://{host}" if host else self._site.url
        self.api = self.url + _API

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._site.close()
        self._storage.close()
        assert not self.problems, "\n".join(self.problems)

    @property
    def env(self):
        return {"GITHUB_API_URL": self.api, "GH_TOKEN": self.token}

    @property
    def quota_used(self):
        return sum(request.status != 304 for request in self.requests)

    @property
    def writes(self):
        return [request for request in self.requests if request.is_write]

    def now(self):
        return self.frozen_at or datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def create_repo(self, name="acme/shop", files=None, *, default_branch="main", source=None):
        """With `files` as its first commit, or the branches of the repository at `source`, or else empty."""
        repo = Repo(self, name, default_branch)
        if source:
            repo.git("fetch", "--quiet", str(source), "refs/heads/*:refs/heads/*")
        if files:
            repo.push(default_branch, files, message="Start")
        self.repos[name.lower()] = repo
        return repo

    def install_app(self, directory):
        """Returns the variables that make army use it."""
        self.app = App(directory)
        self.account = f"{self.app.slug}[bot]"
        return self.app.env

    def store(self, content, content_type):
        """A signed link on the storage host."""
        self._files[path := f"/blob/{self.next_id()}"] = (content, content_type)
        return self._storage.url + path

    def upload(self, content, content_type="image/png"):
        """The link that dropping a file into a comment gives."""
        return f"{self.url}/user-attachments/assets/a-{self.store(content, content_type).rpartition('/')[2]}"

    def signed(self, upload):
        return f"{self._storage.url}/blob/{upload.partition('-')[2]}/1-{upload}.png?jwt=x&amp;y=z"

    def fail(self, pattern, *, after=False, status=502, message="Server Error", times=1):
        """Fail requests whose `METHOD /path` matches: before they act, or after. Status None drops the connection."""
        self._faults.append(Fault(pattern, after, status, message, times))

    def limit(self, kind, seconds, *, status=403):
        """`primary`, `secondary`, or `unannounced`: a secondary limit that does not say for how long."""
        self._limit = (kind, time.time() + seconds, status)

    def settle(self, tick):
        """Tick until army has seen its own writes, in a later second than they were made in."""
        tick()
        time.sleep(1)
        tick()

    def heal(self):
        self._faults, self._limit = [], None

    def _serve(self, method, target, headers, body):
        given = headers.get("Authorization", "")
        authorised = _token_in(given) in (self.app.live_tokens() if self.app else [self.token])
        url = urlsplit(target)
        if self.app and url.path.endswith(("/installation", "/access_tokens")):
            request = Request(method, target.removeprefix(_API), authorised=self.app.has_signed(_token_in(given)))
            return self._run(request, self.app.requests, lambda: _json(*self.app.answer(self, request)))
        if (found := _GIT.fullmatch(url.path)) and found["rest"].startswith("/info/lfs/"):
            request = Request("FETCH", f"{url.path} {method}", authorised=authorised)
            return self._run(request, self.transfers, lambda: self._lfs(method, found, body))
        if found := _GIT.fullmatch(url.path):
            pushing = found["rest"] == "/git-receive-pack" and body != b"0000"  # git probes before a large push.
            request = Request("PUSH" if pushing else "FETCH", f"/{found['name']}.git", authorised=authorised)
            return self._run(request, self.transfers, lambda: self._git(method, found, url.query, headers, body))
        if url.path.startswith("/user-attachments/"):
            location = f"{self._storage.url}/blob/{url.path.rpartition('-')[2]}"
            request = Request(method, target, authorised=authorised)
            is_private = any(repo.private for repo in self.repos.values())  # Then only a browser's login will do.
            return self._run(request, self.transfers, lambda: (404 if is_private else 302, {"Location": location}, b""))
        data = json.loads(body) if body else None
        if url.path == "/api/graphql":
            request = Request(
                "MUTATE" if data["query"].startswith("mutation") else "QUERY", "/graphql", data, authorised=authorised
            )
        else:
            request = Request(method, target.removeprefix(_API), data, authorised=authorised)
        status, sent, content = self._run(request, self.requests, lambda: self._api(request, headers))
        if self.metered:
            sent = {"X-RateLimit-Limit": 5000, "X-RateLimit-Remaining": 4999} | sent
        return status, sent, content

    def _serve_storage(self, method, target, headers, body):
        self.transfers.append(Request(method, target, authorised="Authorization" in headers))
        if "Authorization" in headers:
            self.problems.append(f"the token was sent to the storage host with {target}")
        content, content_type = self._files.get("/".join(target.split("/")[:3]), (None, None))
        return (404, {}, b"") if content is None else (200, {"Content-Type": content_type}, content)

    def _run(self, request, log, act):
        log.append(request)
        try:
            if not request.authorised:
                raise Refusal(401, "Bad credentials")
            self._pass_by(request, "before")
            reply = act()
            self._pass_by(request, "after")
        except Refusal as refusal:
            reply = _json(refusal.status, refusal.data)
        except Drop:
            raise
        except Exception:
            self.problems.append(f"{request}: {traceback.format_exc()}")
            reply = _json(500, {"message": "The stand-in failed"})
        request.status = reply[0]
        return reply

    def _pass_by(self, request, when):
        if request.is_write and self.on_write:
            self.on_write(when, request)
        with self.lock:
            for fault in self._faults:
                if fault.times > 0 and fault.after == (when == "after") and re.search(fault.pattern, str(request)):
                    fault.times -= 1
                    raise Refusal(fault.status, fault.message) if fault.status else Drop()

    def _git(self, method, found, query, headers, body):
        if not (repo := self.repos.get(found["name"].lower())):
            raise Refusal(404, "Repository not found.")
        self._require("contents:write" if "receive-pack" in found["rest"] + query else "contents:read")
        env = environment() | {
            "GIT_PROJECT_ROOT": str(repo.path),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
            "PATH_INFO": found["rest"],
            "QUERY_STRING": query,
            "REQUEST_METHOD": method,
            "REMOTE_USER": self.account,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(body)),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        sent = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(sent.pop("Status", "200").split()[0]), sent, content

    def _lfs(self, method, found, body):
        stored, oid = self.repos[found["name"].lower()].large_files, found["rest"].rpartition("/")[2]
        if method == "PUT":
            stored[oid] = body
            return 200, {}, b""
        if method == "GET":
            return 200, {}, stored[oid]
        asked, link = json.loads(body), f"{self.url}/{found['name']}.git/info/lfs/objects"
        objects = [
            each | {"actions": {asked["operation"]: {"href": f"{link}/{each['oid']}"}}} for each in asked["objects"]
        ]
        return _json(200, {"objects": objects}, {"Content-Type": "application/vnd.git-lfs+json"})

    def _require(self, permission):
        if permission in self.denied:
            raise Refusal(403, "Resource not accessible by personal access token")

    def _api(self, request, headers):
        assert headers.get("X-GitHub-Api-Version") == "2022-11-28", "the API version is not pinned"
        if self._limit and time.time() < self._limit[1]:
            return self._limited(*self._limit)
        try:
            with self.lock:
                if request.path == "/graphql":
                    return _json(200, self._graphql(request.body["query"], request.body["variables"]))
                template, status, data, link = self._route(request, headers)
        except Redirect as moved:
            status = moved.status or (301 if request.method == "GET" else 307)
            return _json(status, {"message": "Moved Permanently"}, {"Location": moved.location})
        except Refusal as refusal:
            return _json(refusal.status, refusal.data)
        # It covers the body and the token alone, which is the worse case for a client: a new page changes only `Link`.
        etag = (
            f'W/"{hashlib.sha1(json.dumps([template, status, data, headers["Authorization"]]).encode()).hexdigest()}"'
        )
        if request.method == "GET" and headers.get("If-None-Match") == etag:
            return 304, {"ETag": etag}, b""
        if self.check_replies:
            if etag not in self._completed:
                self._completed[etag], errors = spec.complete_reply(request.method, template, status, data)
                self.problems += [f"the reply to {request}: {error}" for error in errors]
            data = self._completed[etag]
        return _json(status, data, {"ETag": etag} | link)

    def _limited(self, kind, until, status):
        if kind == "primary":
            headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(until) + 1}
            return _json(status, {"message": "API rate limit exceeded for user ID 1."}, headers)
        headers = {"Retry-After": int(until - time.time()) + 1} if kind == "secondary" else {}
        return _json(status, {"message": "You have exceeded a secondary rate limit."}, headers)

    def _route(self, request, headers):
        url = urlsplit(request.path)
        if url.path == "/user":
            if self.account.endswith("[bot]"):
                raise Refusal(403, "Resource not accessible by integration")
            return "/user", 200, shapes.user(self.account), {}
        query = dict(parse_qsl(url.query))
        if "/projectsV2/" in url.path:
            self._require("projects:write")
            template, status, data = self.board.answer(request.method, url.path, request.body)
            assert not spec.check_request(request.method, template, query, request.body, values=True)
            return template, status, data, {}
        repo, rest = self._repo_at(url)
        for method, pattern, template, permission, handler in ROUTES:
            if method == request.method and (found := pattern.fullmatch(rest)):
                self._require(permission)
                unknown = spec.check_request(method, template, query, request.body, values=self.check_replies)
                assert not unknown, f"GitHub would ignore {unknown}"
                status, data = handler(
                    repo,
                    Call(self.account, query, request.body, headers.get("Accept", "")),
                    *map(unquote, found.groups()),
                )
                data, more = _page(data, query) if method == "GET" and "matching" not in rest else (data, None)
                following = f"{self.api}/repositories/{repo.id}{rest}?{urlencode(query | {'page': more})}"
                return template, status, data, {"Link": f'<{following}>; rel="next"'} if more else {}
        raise AssertionError("the stand-in has no such route")

    def _repo_at(self, url):
        found = _REPO.fullmatch(url.path)
        if found["id"]:
            return next(each for each in self.repos.values() if each.id == int(found["id"])), found["rest"]
        if not (repo := self.repos.get(found["name"].lower())):
            raise Refusal(404, "Not Found")
        if repo.name.lower() != found["name"].lower():
            raise Redirect(f"{self.api}/repositories/{repo.id}{found['rest']}?{url.query}".removesuffix("?"))
        return repo, found["rest"]

    def _graphql(self, query, variables):
        if "queuePullRequest" in query or "refUpdateRule" in query:
            return api_rules.graphql(self, query, variables)
        if "viewer" in query:
            return {"data": {"viewer": {"login": self.account, "databaseId": shapes.user(self.account)["id"]}}}
        issue = self.repos[f"{variables['owner']}/{variables['name']}".lower()].issues[variables["number"]]
        edits = [
            {"editedAt": at, "editor": by and shapes.user(by) | {"login": by.removesuffix("[bot]")}}
            for by, at in reversed(issue.edits)
        ]
        last = edits[0] if edits else {"editedAt": None, "editor": None}
        found = {"body": issue.body, "lastEditedAt": last["editedAt"], "editor": last["editor"]}
        return {"data": {"repository": {"issue": found | {"userContentEdits": {"nodes": edits}}}}}


def _token_in(authorization):
    scheme, _, value = authorization.partition(" ")
    return base64.b64decode(value).decode().removeprefix("x-access-token:") if scheme == "Basic" else value


def _page(data, query):
    """One page, and the number of the next if there is one."""
    if isinstance(data, dict) and "total_count" in data:
        key = next(key for key, value in data.items() if isinstance(value, list))
        items, more = _page(data[key], query)
        return data | {key: items}, more
    if not isinstance(data, list):
        return data, None
    size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
    return data[(number - 1) * size : number * size], number + 1 if len(data) > number * size else None


def _json(status, data, headers=None):
    content = b"" if data is None else json.dumps(data).encode()
    return status, {"Content-Type": "application/json; charset=utf-8"} | (headers or {}), content
