"""What `doctor` says about a repository that army treats differently from the operator's own git."""

from collections.abc import Iterator

from army.core.findings import Finding, warn
from army.git import partial
from army.git.run import git
from army.pipeline.army import OpenProject
from army.text.escape import for_terminal, one_line
from army.workspace import filters, path_kinds


def examine_repository(opened: OpenProject) -> Iterator[Finding]:
    project, mirror = opened.config, opened.mirror
    if project.is_folder or not (head := opened.forge.branch_head(opened.base())):
        return
    if not project.repo and project.path and (remote := partial.promisor(project.path)):
        message = f"{project.path} is a partial clone, so army has git download the rest of its history from {remote}."
        yield warn(project.name, message, "Keep that remote within reach, without a prompt.")
    mirror.fetch(head)
    for name, patterns in filters.in_use(mirror, project, head).items():
        files = one_line(for_terminal(", ".join(patterns)))
        message = (
            f"army does not run the git filter `{for_terminal(name)}` ({files}). Agents and checks see those files"
        )
        yield warn(
            project.name, f"{message} as they are stored, and a change to one is refused.", "Edit them yourself."
        )
    paths = (
        git(mirror.path, "ls-tree", "-r", "-z", "--name-only", head).split("\0")[:-1] if project.setup_inputs else []
    )
    for pattern in project.setup_inputs:
        if not any(path_kinds.is_named(path, [pattern.removeprefix("!")], project) for path in paths):
            yield warn(project.name, f"`setup_inputs` names {pattern}, which no tracked file matches.", "Correct it.")
