"""Setting up and testing Rust, Go, Java, C and C++ projects."""

import os
import shlex
import shutil
import tomllib

from army.ops.detect.ci import Job
from army.ops.detect.sources import REPORT, Recipe, Sources, table

_PARALLEL = '-j "$(nproc)"'


def cargo(sources: Sources, job: Job) -> Recipe | None:
    if not sources.has("Cargo.toml"):
        return None
    inputs = sources.inputs("Cargo.toml", "Cargo.lock", "rust-toolchain*", ".cargo/")
    selected = job.arguments("cargo (?:test|nextest run)", "--workspace|--all|--all-features", with_value="--features")
    options = shlex.join(["--offline", "--no-fail-fast", *selected])
    profiles = table(sources.parsed(".config/nextest.toml", tomllib.loads).get("profile"))
    for name, profile in profiles.items() if shutil.which("cargo-nextest") else ():
        if report := profile.get("junit", {}).get("path"):
            test = f"cargo nextest run --profile {name} {options}"
            return Recipe("cargo", "cargo fetch", test, inputs, f"target/nextest/{name}/{report}")
    return Recipe("cargo", "cargo fetch", f"cargo test {options}", inputs)


def go(sources: Sources, job: Job) -> Recipe | None:
    if not sources.has("go.mod"):
        return None
    inputs = sources.inputs("go.mod", "go.sum", "go.work")
    packages = shlex.join([*job.arguments("go test", "-short", with_value="-tags"), "./..."])
    if shutil.which("gotestsum"):
        return Recipe("go", "go mod download", f"gotestsum --junitfile {REPORT} -- {packages}", inputs, REPORT)
    return Recipe("go", "go mod download", f"go test {packages}", inputs)


# Maven and Gradle fetch the test runner only on the way to running tests, so their set-up goes that far.


def maven(sources: Sources, job: Job) -> Recipe | None:
    if not sources.has("pom.xml"):
        return None
    mvn, poms = "./mvnw" if sources.has("mvnw") else "mvn", sources.matching(r"(?!.*\bsrc/)(.*/)?pom\.xml")
    # Maven goes by file times, so classes that set-up left could pass for those of a later change.
    built = shlex.join(os.path.join(os.path.dirname(pom), "target") for pom in poms)
    return Recipe(
        "maven",
        f"{mvn} -B -q test -Dmaven.test.failure.ignore=true && rm -rf {built}",
        f"{mvn} -B --offline --fail-at-end test",
        sources.inputs("pom.xml", ".mvn/"),
        f"{'**/' * (len(poms) > 1)}target/surefire-reports/TEST-*.xml",
    )


def gradle(sources: Sources, job: Job) -> Recipe | None:
    if not sources.matching(r"(build|settings)\.gradle(\.kts)?"):
        return None
    start = f"{'./gradlew' if sources.has('gradlew') else 'gradle'} --no-daemon"
    return Recipe(
        "gradle",
        f"{start} test --test-dry-run",
        f"{start} --offline --continue cleanTest test",
        sources.inputs("*.gradle", "*.gradle.kts", "gradle.properties", "gradle.lockfile", "gradle/", "buildSrc/"),
        "**/build/test-results/test/TEST-*.xml",
    )


def native(sources: Sources, job: Job) -> Recipe | None:
    """Of several build systems, the one that CI uses. Set-up configures, and `test` builds what has changed."""
    found = {"make": _autotools(sources, job), "cmake|ctest": _cmake(sources, job), "meson": _meson(sources, job)}
    in_ci = (
        found[name] for name in reversed(found) if any(each.runs(rf"\b({name})\b") for each in (*job.before, job.test))
    )
    return next(filter(None, (*in_ci, *found.values())), None)


def _autotools(sources: Sources, job: Job) -> Recipe | None:
    if not sources.matching(r"configure\.ac") or not sources.matching(r"Makefile\.am"):
        return None
    # How a release is linked is nothing to the tests, and needs libraries that few machines have.
    options = job.arguments("configure", r"--(enable|disable|with|without)-(?!.*(static|shared)).*")
    setup = f"{'' if sources.has('configure') else 'autoreconf -i && '}{shlex.join(['./configure', *options])}"
    return Recipe("native", setup, f"make {_PARALLEL} && make check VERBOSE=yes")


def _cmake(sources: Sources, job: Job) -> Recipe | None:
    if not sources.has("CMakeLists.txt"):
        return None
    setup = shlex.join(["cmake", "-B", "build", *job.arguments("cmake", r"-D\w*TEST.*")])
    test = f"cmake --build build {_PARALLEL} && ctest --test-dir build --output-on-failure --no-tests=error"
    return Recipe("native", setup, f"{test} --output-junit {REPORT}", report=f"build/{REPORT}")


def _meson(sources: Sources, job: Job) -> Recipe | None:
    if not sources.has("meson.build"):
        return None
    setup = shlex.join(["meson", "setup", "build", *job.arguments("meson", r"-D\w*test.*")])
    return Recipe("native", setup, "meson test -C build --print-errorlogs", report="build/meson-logs/testlog.junit.xml")
