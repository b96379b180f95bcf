"""Whatever a worker changes is delivered, or is named."""

import subprocess

import pytest
from support.repos import Repo, never, write

COMMIT = "git add -A && git commit -qm Mine"
CASES = {
    "forced build output": (
        "mkdir build; touch build/a.sh build/a.o; git add -f build/a.sh",
        {"build/a.sh": "A"},
        {"build_output": ("build/a.o",)},
    ),
    "build output and add -A": (
        f"mkdir dist; touch dist/a.js new; {COMMIT}",
        {"new": "A"},
        {"build_output": ("dist/a.js",)},
    ),
    "a forced dependency": (
        "mkdir node_modules; touch node_modules/a node_modules/b; git add -f node_modules/a",
        {"node_modules/a": "A"},
        {},
    ),
    "an ignored file": ("touch a.log b.log; git add -f a.log", {"a.log": "A"}, {"ignored": ("b.log",)}),
    "a tool's own directory": ("mkdir out; touch out/CACHEDIR.TAG out/a out/b.log; git add -A", {}, {}),
    "a file that is no longer tracked": (
        "echo app.txt >> .gitignore; git rm -q --cached app.txt",
        {".gitignore": "M", "app.txt": "D"},
        {},
    ),
    "a staged mode": ("git update-index --chmod=+x app.txt", {}, {"mode": ("app.txt",)}),
    "the stash": ("echo 1 > app.txt; git stash -q; touch new; git stash -qu", {}, {"stash": ("app.txt", "new")}),
    "a stash that was applied": ("echo 1 > app.txt; git stash -q; git stash apply -q", {"app.txt": "M"}, {}),
    "a side branch": (f"git switch -qc side; touch new; {COMMIT}; git switch -q work", {}, {"branch": ("new",)}),
    "a side branch that was merged": (
        f"git switch -qc side; touch new; {COMMIT}; git switch -q work; git merge -q side",
        {"new": "A"},
        {},
    ),
    "its own branch, left for the target": (f"touch new; {COMMIT}; git switch -q main", {}, {"branch": ("new",)}),
    "an edit in a submodule": ("echo 2 > inner/a; touch inner/b", {}, {"submodule": ("inner/a", "inner/b")}),
    "a commit in a submodule": (f"(cd inner; echo 2 > a; {COMMIT}); {COMMIT}", {}, {"submodule": ("inner", "inner/a")}),
    "a removed submodule": ("git rm -qf inner", {}, {"submodule": (".gitmodules", "inner")}),
    "a copied file that is tracked": ("echo B=2 >> .env", {}, {"copied": (".env",)}),
    "a file that setup makes": ("echo mine >> made.txt", {}, {"setup": ("made.txt",)}),
    "the same, forced": ("git add -f made.log", {"made.log": "A"}, {}),
    "nothing": (COMMIT, {}, {}),
    "no repository": ("touch new; rm -rf .git", {"new": "A"}, {}),
}


def test_installed_packages_are_ordinary_files_where_the_repository_tracks_some(repo):
    tip = repo.commit({"fixtures/node_modules/a/index.js": "", "fixtures/a.egg-info/PKG-INFO": ""})
    new = dict.fromkeys(("fixtures/node_modules/b/index.js", "fixtures/a.egg-info/top_level.txt"), "")
    with repo.checkout(tip, branch="work") as checkout:
        write(checkout.path, new | {"node_modules/c/index.js": "", "app.egg-info/PKG-INFO": ""})
        seen = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=checkout.path, text=True)
        assert (repo.changed(checkout.tree(), tip), set(seen.split())) == (dict.fromkeys(new, "A"), set(new))


@pytest.mark.parametrize(("script", "delivered", "named"), CASES.values(), ids=CASES)
def test_a_change_is_delivered_or_named(repo, tmp_path, script, delivered, named):
    Repo(tmp_path / "inner", {"a": "1"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../inner", "inner")
    write(repo.path, {"Makefile": "", ".gitignore": "*.log\n", ".env": "A=1\n"})
    tip = repo.commit({})
    write(repo.path, {".env": "A=local\n"})
    repo.configure({"sandbox": False}, setup="touch made.txt made.log inner/built.o", copy_files=[".env"])
    with repo.checkout(tip, branch="work", target=("main", tip)) as checkout:
        assert checkout.setup(repo.log, never).outcome == "pass"
        if "git switch" in script or "stash" in script:  # These would carry setup's files along.
            write(checkout.path, {".git/info/exclude": "made.txt\n"})
            script = f"git update-index --assume-unchanged .env; {script}"
        subprocess.run(["sh", "-ec", script], cwd=checkout.path, check=True)
        tree, left_out = checkout.hand_over()
    assert (repo.changed(tree, tip), {each.kind: each.paths for each in left_out}) == (delivered, named)
