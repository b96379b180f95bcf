"""Whether Actions will run for a commit on `army/issue-1`, in a pull request into `army/plan-2`."""

from army.workspace.workflows import ci_for

CASES = {
    "on: push": "expected",
    "'on':\n  pull_request:\n": "expected",
    "on: [schedule] # push": "absent",
    ": [": "absent",
    "on: {push: {branches: [main]}, pull_request: {branches: [main]}}": "filtered",
    "on: {pull_request: {branches: ['*']}}": "filtered",
    "on: {pull_request: {branches: ['army/plan-[0-9]+']}}": "expected",
    "on: {push: {branches: ['**', '!army/**']}}": "filtered",
    "on: {push: {branches-ignore: 'dependabot/**'}}": "expected",
    "on: {push: {tags: ['v*']}}": "filtered",
    "on: {pull_request: {types: [closed]}}": "filtered",
    "on: {pull_request: {paths: ['**/*.py']}}": "filtered",
    "on: {pull_request: {paths: ['**.yml']}}": "expected",
    "on: {push: {paths-ignore: ['.github/**']}}": "filtered",
}


def test_a_workflows_triggers_tell_whether_it_will_run(repo):
    def found(workflow):
        repo.mirror.fetch(sha := repo.commit({".github/workflows/ci.yml": workflow}))
        return ci_for(repo.mirror, sha, "army/issue-1", "army/plan-2", repo.base)

    assert {workflow: found(workflow) for workflow in CASES} == CASES
