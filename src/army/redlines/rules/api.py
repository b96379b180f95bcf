"""The request that `gh api` or `curl` would send to GitHub. Four rules have a spelling there."""

from army.redlines.shell.command import UNKNOWN, Command, Options

GH_VALUED = "-R --repo -b --body -F --body-file --field -f --raw-field -X --method -H --header --input -q --jq -t"
BODIES = {"gh": "-f -F --field --raw-field --input", "curl": "-d --data --data-raw --data-binary --json"}


def requests_of(command: Command) -> list[tuple[str, str, str]]:
    """Each one's method, its path without the query, and its fields as `name:value` with no quotes or spaces."""
    if command.name not in BODIES:
        return []
    options = Options(command.args, GH_VALUED if command.name == "gh" else f"{BODIES['curl']} -X --request -H -o -u")
    if command.name == "gh" and options.operands[:1] != ["api"]:
        return []
    fields = options.values(BODIES[command.name])
    method = options.value("-X --method --request").upper() or ("POST" if fields else "GET")
    urls = [url.partition("?") for url in options.operands]
    if command.name == "curl":
        urls = [url for url in urls if "github" in url[0] or "/api/v3/" in url[0] or url[0].startswith(UNKNOWN)]
    body = ",".join([*fields, command.stdin, command.inputs, *(query for _, _, query in urls)])
    body = "".join(body.replace('"', "").replace("\\", "").split()).replace("=", ":")
    return [(method, "/" + path.strip("/"), body) for path, _, _ in urls]
