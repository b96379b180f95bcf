"""`self-approve`."""

from army.redlines.call import Call
from army.redlines.shell.command import Command, Options

GH_VALUED = "-R --repo -b --body -F --body-file --field -f --raw-field -X --method -H --header --input -q --jq -t"
CURL_BODIES = "-d --data --data-raw --data-binary --json"
MERGE_MUTATIONS = ("mergePullRequest", "enablePullRequestAutoMerge", "enqueuePullRequest", "mergeBranch")


def self_approve(call: Call) -> str | None:
    for command in call.commands:
        if _approves(command):
            return f"`{str(command)[:200]}` approves or merges, which only a person may do"
    return None


def army_subcommand(command: Command) -> str:
    if command.name == "army":
        words = command.args
    elif command.name.startswith("python") and command.args[:1] == ["-m"] and command.args[1:2] == ["army"]:
        words = command.args[2:]
    else:
        return ""
    return "" if "--help" in words else "".join(Options(words).operands[:1])


def _approves(command: Command) -> bool:
    if command.name == "curl":
        options = Options(command.args, f"{CURL_BODIES} -X --request -H -o -u")
        method = options.value("-X --request") or ("POST" if options.values(CURL_BODIES) else "GET")
        return _request_approves(options.operands, method, " ".join([*options.values(CURL_BODIES), command.stdin]))
    if command.name != "gh":
        return army_subcommand(command) == "approve"
    options = Options(command.args, GH_VALUED)
    if options.has("-h --help"):
        return False
    match options.operands:
        case ["pr", "merge", *_]:
            return not options.has("--disable-auto")
        case ["pr", "review", *_]:
            return options.has("-a --approve")
        case ["api", *urls]:
            fields = options.values("-f -F --field --raw-field --input")
            method = options.value("-X --method") or ("POST" if fields else "GET")
            return _request_approves(urls, method, " ".join([*fields, command.stdin]))
    return False


def _request_approves(urls: list[str], method: str, body: str) -> bool:
    if method.upper() == "GET":
        return False
    body = "".join(body.replace('"', "").replace("\\", "").split()).replace("=", ":")
    approval = "event:approve" in body.lower()
    for url in urls:
        path = url.partition("?")[0].rstrip("/")
        if path.endswith("graphql") and (approval or any(f"{name}(" in body for name in MERGE_MUTATIONS)):
            return True
        if "/pulls/" in path and (path.endswith("/merge") or ("/reviews" in path and (approval or "APPROVE" in url))):
            return True
        if "repos/" in path and path.endswith("/merges"):
            return True
    return False
