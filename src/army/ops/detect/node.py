"""Setting up and testing a JavaScript project, with npm, pnpm, Yarn or Bun."""

import json
import re

from army.ops.detect.ci import Job
from army.ops.detect.sources import REPORT, Recipe, Sources, table
from army.ops.detect.tasks import package_scripts
from army.workspace.disk import read

_MANAGERS = (  # The lockfile, the install command, what runs a script, what runs a package's program.
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm", "pnpm exec"),
    ("yarn.lock", "yarn install --frozen-lockfile", "yarn", "yarn"),
    ("bun.lock", "bun install --frozen-lockfile", "bun run", "bunx"),
    ("bun.lockb", "bun install --frozen-lockfile", "bun run", "bunx"),
    ("package-lock.json", "npm ci", "npm", "npx"),
    ("npm-shrinkwrap.json", "npm ci", "npm", "npx"),
)
_UNLOCKED = ("package.json", "npm install --no-package-lock", "npm", "npx")
_INPUTS = ("package.json", ".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", "bunfig.toml", "patches/")
_BUILDS = re.compile(r"build|compile|generate|\btsc\b")
_REPORTERS = {
    "vitest": f"--reporter=default --reporter=junit --outputFile.junit={REPORT}",
    "bun test": f"--reporter=junit --reporter-outfile={REPORT}",
    "jest": "--reporters=default --reporters=jest-junit",
}
_FOR_JEST_JUNIT = f"JEST_JUNIT_OUTPUT_FILE={REPORT} JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true "


def node(sources: Sources, job: Job) -> Recipe | None:
    if not sources.has("package.json"):
        return None
    lockfile, setup, run, execute = next((each for each in _MANAGERS if sources.above(each[0])), _UNLOCKED)
    if run == "yarn" and "__metadata:" in read(sources.above(lockfile)):
        setup = "yarn install --immutable"
    scripts = package_scripts(sources)
    on_install = " ".join(scripts.get(name, "") for name in ("preinstall", "install", "postinstall", "prepare"))
    inputs = () if _BUILDS.search(on_install) else sources.inputs(*dict.fromkeys((lockfile, *_INPUTS)))
    if any(each.runs(r"playwright install\b") for each in job.before):
        # Without --with-deps, which installs system packages.
        browsers = job.arguments("playwright install", "chromium|firefox|webkit|--only-shell")
        setup += f" && {execute} playwright install {' '.join(browsers)}".rstrip()
    if name := _test_script(scripts, job):
        test = f"npm run {name}" if run == "npm" and name != "test" else f"{run} {name}"
    elif run == "bun run" and sources.matching(r".*[._](test|spec)\.[jt]sx?"):
        test = "bun test"
    else:
        return Recipe("node", setup, None, inputs)
    if runner := _runner_that_reports(sources, test):
        test = f"{_FOR_JEST_JUNIT * (runner == 'jest')}{test}{' --' * (run == 'npm')} {_REPORTERS[runner]}"
    return Recipe("node", setup, test, inputs, REPORT if runner else None)


def _test_script(scripts: dict[str, str], job: Job) -> str | None:
    """`test`, unless that is missing or never ends; then the one that CI runs."""
    usable = [
        name
        for name, script in scripts.items()
        if script.strip() and not re.search("no test specified|--watch(All)?(\\s|$)", script)
    ]
    names = ("test", *re.findall(r"\btest[\w:-]+", job.test.text), "test:unit")
    return next((name for name in names if name in usable), None)


def _runner_that_reports(sources: Sources, test: str) -> str | None:
    """Options that are added to a script reach its last command. npm alone keeps them from a script that it calls."""
    scripts = package_scripts(sources)
    script = scripts.pop(test.split()[-1], test)
    while (inner := re.fullmatch(r"(?:pnpm|yarn|bun) (?:run )?(\S+)", script)) and inner[1] in scripts:
        script = scripts.pop(inner[1])
    runners = re.findall(r"(?:^|\s)(vitest|jest|bun test)(?=\s|$)", script)
    if len(runners) != 1 or re.search(rf"{runners[0]}.*[&|;]", script):
        return None
    manifest = sources.parsed("package.json", json.loads)
    return runners[0] if runners[0] != "jest" or "jest-junit" in table(manifest.get("devDependencies")) else None
