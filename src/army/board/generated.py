"""Which files a reviewer need not read line by line."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from army.git.run import git, run_git
from army.workspace.path_kinds import LOCKS, matches

Fold = Literal["lock", "generated"]
_GENERATED = (
    *("*.min.js", "*.min.css", "*.js.map", "*.css.map", "*.generated.*", "*_generated.*", "zz_generated*"),
    *("*_pb2.py", "*_pb2.pyi", "*_pb2_grpc.py", "*.pb.go", "*.pb.cc", "*.pb.h", "*_pb.js", "*.g.dart", "*.Designer.cs"),
)


def folds(repository: Path, base: str, paths: list[str]) -> dict[str, Fold]:
    """By name, unless `linguist-generated` says otherwise. That is read on the base, so a change cannot fold itself."""
    marked = _linguist_generated(repository, base, paths)
    found: dict[str, Fold] = {}
    for path in (path for path in paths if marked.get(path) not in ("unset", "false")):
        name = path.rpartition("/")[2]
        if matches(name, LOCKS):
            found[path] = "lock"
        elif marked.get(path) in ("set", "true") or matches(name, _GENERATED):
            found[path] = "generated"
    return found


def _linguist_generated(repository: Path, commit: str, paths: list[str]) -> dict[str, str]:
    with TemporaryDirectory() as directory:  # `check-attr --source` would need git 2.40.
        index, asked = {"GIT_INDEX_FILE": f"{directory}/index"}, os.fsencode("\0".join(paths))
        git(repository, "read-tree", commit, env=index)
        done = run_git(
            repository, "check-attr", "--cached", "-z", "--stdin", "linguist-generated", env=index, stdin=asked
        )
    fields = os.fsdecode(done.stdout).split("\0")
    return dict(zip(fields[::3], fields[2::3], strict=False))
