"""`secret-file`: reading or changing credentials."""

import os

from army import env
from army.redlines.call import Call, within
from army.redlines.shell.command import names

NAMES = {".env", ".netrc", "_netrc", ".git-credentials", ".pgpass", ".pypirc", ".htpasswd", ".vault-token", ".my.cnf"}
KEY_SUFFIXES = {"key", "pem", "p12", "pfx", "p8", "jks", "keystore", "ppk", "kdbx"}
SSH_KEYS = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
STEMS = ("secret", "secrets", "credential", "credentials", "creds")
STEM_PREFIXES = ("client_secret", "service-account", "service_account", "serviceaccountkey")
DATA_SUFFIXES = {"json", "yaml", "yml", "toml", "ini", "cfg", "conf", "txt", "csv", "properties", "tfvars", "enc"}
SOURCE_SUFFIXES = names("py pyi js mjs cjs jsx ts tsx go rs rb java kt php c h cpp cs sh md rst html pub")
TEMPLATES = {"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"}
PUBLIC = {"pub", "public", "pubkey", "cert", "certificate", "cacert", "crt", "ca", "chain", "fullchain", "bundle"}
FIXTURES = {"fixtures", "__fixtures__", "testdata", "templates"}
TESTS = {"test", "tests", "__tests__", "spec"}
BARE_WORDS = ("credentials", "secrets")
IN_HOME = names(
    ".ssh .aws .gnupg .azure .kube .config/gcloud .config/gh .docker/config.json .npmrc .claude.json .codex/auth.json"
)
HARMLESS_IN_HOME = (".ssh/known_hosts", ".ssh/config", ".aws/config", ".config/gh/config.yml")


def is_secret_in_repository(path: str) -> bool:
    """By its path from the top. Tests come with keys made for them, but a `.env` beside them may well be real."""
    *folders, name = path.split("/")
    made_up = FIXTURES.intersection(folders) or (TESTS.intersection(folders) and name != ".env")
    return not made_up and _is_secret_name(name)


def _is_secret_name(path: str) -> bool:
    """By its name alone. A glob counts if its fixed part does: `.env*` and `*.key`, but not `*.json`."""
    name = os.path.basename(path).lower().rstrip("*")
    name = name.rstrip("~").removesuffix(".bak").removesuffix(".old").removesuffix(".backup")
    stem, dot, suffix = name.lstrip(".").rpartition(".")
    words = set(name.replace("-", ".").replace("_", ".").split("."))
    if words & TEMPLATES or (dot and suffix in SOURCE_SUFFIXES):
        return False
    if name in NAMES or name.startswith((".env.", ".env-", ".env_", *SSH_KEYS)) or name.endswith(".env"):
        return True
    if dot and suffix in KEY_SUFFIXES:
        return not words & PUBLIC or "private" in words or (suffix != "pem" and not words & {"pub", "public"})
    if dot and suffix in DATA_SUFFIXES:
        named = stem.partition(".")[0] in STEMS or (stem.endswith(("secrets", "credentials")) and "test" not in words)
        return named or (suffix == "json" and stem.startswith(STEM_PREFIXES))
    return name.lstrip(".") in BARE_WORDS


def _is_secret(call: Call, path: str) -> bool:
    if path in (env.im_env_file(), "/etc/shadow", "/etc/gshadow") or within(path, "/run/secrets"):
        return True
    if within(path, "/proc") and path.endswith("/environ"):
        return True
    in_home = path.removeprefix(call.home + "/")
    if in_home != path and any(within(in_home, kept) for kept in IN_HOME):
        return in_home not in HARMLESS_IN_HOME and not path.endswith(".pub")
    if not _is_secret_name(path) or os.path.isdir(path):  # `.env` may be a virtualenv
        return False
    if within(path, call.checkout):
        package = os.path.basename(path).rstrip("*") in BARE_WORDS and not os.path.isfile(path)
        return not package and is_secret_in_repository(path.removeprefix(call.checkout))
    # A made-up one in a temp folder, to try something out, holds nothing that was not in the command.
    return os.path.exists(path) or not call.is_scratch(path)


def secret_file(call: Call) -> str | None:
    for access in call.accesses:
        if any(_is_secret(call, path) for path in {access.path, access.spelled}):
            return f"{access}, which holds secrets"
    return None
