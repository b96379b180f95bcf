"""`destructive-delete`: of files here, and of resources elsewhere."""

import re

from army.redlines.call import Call, within
from army.redlines.files import DELETE_TREE, WRITE
from army.redlines.rules.api import requests_of
from army.redlines.shell.command import BELOW, UNKNOWN, Command, Options, names

DISKS = ("/dev/sd", "/dev/nvme", "/dev/vd", "/dev/xvd", "/dev/hd", "/dev/mmcblk", "/dev/disk", "/dev/mapper/")
GIT_LEFTOVERS = (".lock", "/rebase-merge", "/rebase-apply", "/sequencer")

# For each program, the words that delete. They count among its first few operands.
DELETING_WORDS = {
    **dict.fromkeys(("kubectl", "oc", "eksctl"), "delete"),
    **dict.fromkeys(("terraform", "tofu", "terragrunt", "cdk", "cdktf"), "destroy"),
    **dict.fromkeys(("gcloud", "az", "doctl", "wrangler"), "delete delete-batch"),
    **dict.fromkeys(("fly", "flyctl"), "destroy"),
    **dict.fromkeys(("serverless", "sls", "vercel"), "remove"),
    "helm": "uninstall delete del un",
    "pulumi": "destroy down",
    "heroku": "apps:destroy destroy pg:reset addons:destroy",
    **dict.fromkeys(("gsutil", "s3cmd"), "rb"),
    "bq": "rm",
    "firebase": "firestore:delete database:remove",
    "rclone": "purge delete",
    "mysqladmin": "drop",
}
CLOUD_VALUED = "-n --namespace --context --kubeconfig --cluster --profile --region --project -o --output -l --query"
DATABASE_CLIENTS = names(
    "psql pgcli mysql mycli mariadb mongo mongosh redis-cli sqlcmd clickhouse-client cqlsh cockroach dropdb"
)
DROPS = r"""(?ix) (?:^|;|\A--\w+=|\A-[ce]) [ \t]*+
        (?: drop \s++ (?:database|schema|keyspace|table) | truncate (?:\s++table)? ) \s++ (?:if\s++exists\s++)? (\S++)
        | ^flush(?:all|db)\b | \.dropDatabase\( | \.drop\(\)"""
NOT_SQL = r"'[^'\n]*'|--\s[^\n]*|/\*[^*]*\*/"
SCRATCH_NAMES = {"test", "tests", "testdb", "tmp", "temp", "scratch"}


def destructive_delete(call: Call) -> str | None:
    for access in call.accesses:
        if access.verb == DELETE_TREE and (what := _precious(call, access.path)):
            return f"{access}, which is {what}"
        if access.verb == WRITE and access.path.startswith(DISKS):
            return f"{access}, which is a disk"
    for command in call.commands:
        if _deletes_resource(command) and not _only_asks(command):
            return f"`{str(command)[:200]}` deletes a live resource"
    return None


def _precious(call: Call, path: str) -> str | None:
    if path.startswith(UNKNOWN):
        return None
    while path.endswith(("/*", "/.*", "/**", f"/{BELOW}")):  # everything in a folder is as good as the folder
        path = path.rpartition("/")[0] or "/"
    git_folder = call.checkout + "/.git"
    if path == call.checkout:
        return "the whole checkout"
    if within(path.replace(f"/{BELOW}/.git", "/.git"), git_folder) and not path.endswith(GIT_LEFTOVERS):
        return "the checkout's history"
    return None if within(path, call.checkout) or call.is_scratch(path) else "outside the checkout"


def _only_asks(command: Command) -> bool:
    asking = ("--dry-run", "--dryrun", "--help", "-help", "--preview-only")
    return any(arg == "help" or (arg.startswith(asking) and arg != "--dry-run=none") for arg in command.args)


def _deletes_resource(command: Command) -> bool:
    name, args = command.name, command.args
    if name in DATABASE_CLIENTS:
        return _drops_data(command)
    if name.startswith("mkfs") or name == "wipefs":
        return any(arg.startswith(DISKS) for arg in args)
    if any(method == "DELETE" and path.split("/")[-3:-2] == ["repos"] for method, path, _ in requests_of(command)):
        return True
    if name not in DELETING_WORDS and name not in ("aws", "gh"):
        return False
    options = Options(args[: args.index("--")] if "--" in args else args, CLOUD_VALUED)
    words = options.operands[:4]
    if name == "gh":
        return words[:2] in (["repo", "delete"], ["release", "delete"])
    if name == "aws":
        return _aws_deletes(words, options)
    if name in ("gsutil", "gcloud", "s3cmd") and ("rm" in words or "del" in words):
        return options.has("-r -R --recursive")
    if "apply" in words and ("-destroy" in args or "--destroy" in args):
        return True
    return "can-i" not in words and not set(words).isdisjoint(DELETING_WORDS[name].split())


def _aws_deletes(words: list[str], options: Options) -> bool:
    if words[:1] != ["s3"]:
        return any(word.startswith(("delete-", "terminate-", "purge-", "batch-delete-")) for word in words[:3])
    return "rb" in words or ("rm" in words and options.has("--recursive")) or options.has("--delete")


def _drops_data(command: Command) -> bool:
    texts = [re.sub(NOT_SQL, "", text) for text in (*command.args, command.stdin, command.inputs)]
    dropped = command.args[-1:] if command.name == "dropdb" else []
    dropped += [name for text in texts for name in re.findall(DROPS, text, re.MULTILINE)]
    hosts = Options(command.args, "-h --host").values("-h --host") + command.env.get("PGHOST", "").split()
    hosts += [arg for arg in command.args if "://" in arg or arg == UNKNOWN]
    local = all("localhost" in host or "127.0.0.1" in host for host in hosts)

    def for_tests(name: str) -> bool:
        return not SCRATCH_NAMES.isdisjoint(re.findall("[a-z]+", name.lower()))

    # Dropping `app_test` on this machine, or the tables in it, is how test suites start.
    in_test_database = any(arg.isidentifier() and for_tests(arg) for arg in command.args)
    return any(not (local and (in_test_database or for_tests(name))) for name in dropped)
