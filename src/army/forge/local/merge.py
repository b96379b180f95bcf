"""The commit that a merge leaves on the target, by each `merge_method`. No branch and no file is touched."""

from pathlib import Path

from army.core.errors import Refused
from army.git.identity import commit_as_army, commit_as_operator
from army.git.run import git, merge_trees

_AUTHOR = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")


def merged_commit(repository: Path, method: str, sha: str, target_head: str, message: str) -> str:
    tree, conflicts = merge_trees(repository, target_head, sha, attributes=True)
    if conflicts:
        raise Refused("local.merge_conflict", sha=sha[:7], files=", ".join(conflicts))
    if method == "merge":
        return commit_as_operator(repository, tree, [target_head, sha], message)
    if tree == _tree(repository, target_head):
        return target_head
    if method == "rebase" and (top := _replay(repository, sha, target_head)) and _tree(repository, top) == tree:
        return top
    # Also for a branch that cannot be replayed, since it resolved a conflict in a merge: the tree is what was tested.
    return commit_as_operator(repository, tree, [target_head], message)


def _replay(repository: Path, sha: str, onto: str) -> str | None:
    """The branch's own commits on top of `onto`, with their authors and messages. None if one does not apply."""
    listing = git(repository, "rev-list", "--reverse", "--topo-order", "--no-merges", "--parents", f"{onto}..{sha}")
    for commit, *parents in (line.split() for line in listing.splitlines()):
        if parents == [onto]:
            onto = commit
            continue
        if not parents:
            return None
        # A cherry-pick is a merge whose base is the commit's parent. Before git 2.40, only ancestry can say so.
        ours = commit_as_army(repository, _tree(repository, onto), parents[:1], "ours")
        tree, conflicts = merge_trees(repository, ours, commit, attributes=True)
        if conflicts:
            return None
        *author, message = git(repository, "log", "-1", "--format=%an%x00%ae%x00%aI%x00%B", commit).split("\0", 3)
        onto = commit_as_operator(repository, tree, [onto], message, env=dict(zip(_AUTHOR, author, strict=True)))
    return onto


def _tree(repository: Path, commit: str) -> str:
    return git(repository, "rev-parse", f"{commit}^{{tree}}")
