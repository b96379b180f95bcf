import pytest
from support.repos import write

from army.text import secrets
from army.workspace.publish_gate import LARGE_BYTES, inspect

TOKEN = "ghp_" + "a1B2" * 9
KEY = "-----BEGIN OPENSSH PRIVATE " + "KEY-----\n" + "b3Bl" * 17 + "\n{}\n-----END OPENSSH PRIVATE KEY-----\n"


@pytest.fixture(autouse=True)
def _nothing_learned(monkeypatch):
    monkeypatch.setattr(secrets, "_learned", set())


def judge(repo, files, tip=None, target=None, merge=False, links=()):
    tip = tip or repo.base
    with repo.checkout(tip, merge=target if merge else None) as checkout:
        write(checkout.path, files)
        for name, to in links:
            (checkout.path / name).symlink_to(to)
        tree = checkout.tree()
    return inspect(repo.mirror, repo.project, tree=tree, tip=tip, target_head=target or tip, merged=checkout.merged)


def refused(inspection):
    return sorted(refusal.split()[0].rstrip(",") for refusal in inspection.refusals)


def test_secrets_and_large_files_are_refused_without_being_quoted(repo, monkeypatch):
    monkeypatch.setenv("FEISHU_APP_SECRET", "our-own-secret")
    bad = {
        ".env": "A=1",
        "conf/id_rsa": "x",
        "tests/.env": "A=1",
        "token.py": f"\n\nTOKEN = '{TOKEN}'",
        "own.txt": "our-own-secret",
        "image.png": b"\0\xff " + TOKEN.encode(),
        "notes.md": KEY.format("QUJD" * 17),
        "big.dat": b"\0" * LARGE_BYTES,
    }
    honest = {
        ".env.example": "A=",
        "id_rsa.pub": "x",
        "secrets.py": "",
        "tests/fixtures/.env": "A=1",
        "tests/certs/server.key": "x",
        "chart/templates/secret.yaml": "x",
        "fits.dat": b"\0" * 1_000_000,
    }
    found = judge(repo, bad | honest)
    assert refused(found) == sorted(bad)
    said = " ".join(found.refusals)
    assert "token.py, line 3, holds a GitHub token" in said
    assert TOKEN not in said and "our-own-secret" not in said


@pytest.mark.slow
def test_what_the_forge_already_has_passes(repo):
    large = b"\1" * LARGE_BYTES
    tip = repo.commit({"t.py": f"T = '{TOKEN}'\n", ".env": "A=1", "big.dat": large, "k.txt": KEY.format("QUJD" * 17)})
    moved = {"t.py": f"import os\nNAME = '{TOKEN}'\n", ".env": None, "big.dat": None, "moved.dat": large}
    assert refused(judge(repo, moved, tip)) == []
    assert refused(judge(repo, {".env": "A=2", "k.txt": KEY.format("WFla" * 17)}, tip)) == [".env", "k.txt"]


def test_large_files_are_fine_in_a_folder_project(repo):
    assert refused(judge(repo.configure(worker_type="media"), {"film.mp4": b"\0" * LARGE_BYTES})) == []


def test_a_credential_cannot_leave_through_lfs(repo):
    assert refused(judge(repo, {".gitattributes": "*.txt filter=lfs\n", "t.txt": TOKEN})) == ["t.txt"]


def test_a_link_that_leaves_the_repository_is_refused(repo):
    inside = {"lib/up": "..", "lib/app": "../app.txt", "loop": "loop"}
    outside = {"absolute": "/etc/passwd", "lib/far": "../../x", "chained": "lib/up/../x", "config": ".git/config"}
    assert refused(judge(repo, {}, links=(inside | outside).items())) == sorted(outside)


def test_a_new_link_cannot_lead_an_old_one_out(repo):
    with repo.checkout(repo.base) as checkout:
        (checkout.path / "old").symlink_to("sub/../app.txt")
        (checkout.path / "always-out").symlink_to("/etc/passwd")
        tip = repo.mirror.commit(checkout.tree(), [repo.base], "Links")
    assert refused(judge(repo, {}, tip, links=[("other", ".")])) == []
    assert refused(judge(repo, {}, tip, links=[("sub", ".")])) == ["old"]


def test_a_merge_brings_the_targets_files_and_workflows_freely_but_no_conflict_markers(repo):
    tip = repo.commit({"app.txt": "mine\n"}, on=repo.base)
    target = repo.commit({"app.txt": "theirs\n", ".env": TOKEN, ".github/workflows/ci.yml": "on: push"})
    unresolved = judge(repo, {}, tip, target, merge=True)
    assert unresolved.refusals == ("app.txt, line 1, still has a conflict marker. Resolve the conflict.",)
    resolved = judge(repo, {"app.txt": "Title\n=======\n"}, tip, target, merge=True)
    assert (resolved.refusals, resolved.workflows) == ((), ())


def test_added_edited_and_removed_workflows_are_named(repo):
    tip = repo.commit({".github/workflows/a.yml": "a", ".github/workflows/b.yml": "b"})
    files = {".github/workflows/a.yml": None, ".github/workflows/b.yml": "c", ".github/workflows/c.yml": "c"}
    assert judge(repo, files | {".github/CODEOWNERS": "x"}, tip).workflows == tuple(files)


def test_secret_values_of_copied_files_and_env_are_refused_and_harmless_ones_are_not(repo):
    dotenv = (
        "\ufeffexport API_KEY='s3cr3t value!'\r\nDATABASE_URL=postgres://app:hunter2-x9@localhost/shop_test\r\n"
        "DB_NAME=shop_development\nDB_PASSWORD=postgres\nAPI=http://localhost:8080/api\nTOKEN_TTL=86400000\n"
        "SSL_KEY=./certs/dev.key\nSESSION_SECRET=${OTHER_SECRET}\n"
    )
    write(repo.path, {".env": dotenv, "local.json": '{"db": {"password": "json-pass-1"}}'})
    repo.configure(copy_files=[".env", "local.json"], env={"STRIPE_TOKEN": "from-env-77", "NODE_ENV": "development"})
    bad = {"a": "s3cr3t value!", "b": "hunter2-x9", "c": "json-pass-1", "d": "from-env-77"}
    honest = "shop_development postgres http://localhost:8080/api 86400000 ./certs/dev.key ${OTHER_SECRET} development"
    assert refused(judge(repo, bad | {"honest": honest})) == sorted(bad)
