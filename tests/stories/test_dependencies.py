"""Real uv, npm and PostgreSQL: `army init` writes the configuration, and the real claude adds a dependency."""

import io
import json
import os
import shutil
import socket
import subprocess
import tarfile
import tempfile
import zipfile
from glob import glob
from pathlib import Path

import pytest
import yaml
from support.cast import deliver
from support.github.wire import Listener
from support.repos import run_git, write
from support.world import PYTHON

from army.wording.proof import findings

# claude's sandbox exempts loopback from its proxy, and that proxy is the only way to this mirror.
BY_PROXY = "NO_PROXY= no_proxy="


@pytest.fixture
def mirror():
    """A package mirror that serves whatever is put in `files`."""

    def serve(method, target, headers, body):
        kind = "text/html" if target.endswith("/") else "application/json"
        return (200, {"Content-Type": kind}, mirror.files[target]) if target in mirror.files else (404, {}, b"")

    mirror = Listener(serve)
    mirror.files = {}
    yield mirror
    mirror.close()


@pytest.fixture
def postgres():
    programs = Path(shutil.which("initdb") or max(glob("/usr/lib/postgresql/*/bin/initdb"))).resolve().parent
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as data:
        owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # It refuses to run as root.
        if owner:
            shutil.chown(data, **owner)

        def run(program, *args):
            subprocess.run([programs / program, "-D", data, *args], cwd=data, check=True, **owner)

        run("initdb", "--no-sync", "-U", "shop", "-A", "trust")
        run("pg_ctl", "-w", "-l", f"{data}/log", "-o", f"-p {port} -k ''", "start")
        yield port
        run("pg_ctl", "-m", "immediate", "stop")


def register(world, *options, **by_hand):
    run_git(world.path, "add", "-A")
    run_git(world.path, "commit", "-qm", "Lock")
    world.home.registry.unlink()
    init = world.command("army", "init", world.path, *options)
    assert init.returncode == 0, init.stderr
    world.projects = yaml.safe_load(world.home.registry.read_text())["projects"]
    world.configure(project=by_hand)


def merged_with_proof(world):
    issue = world.ready()
    proof = "\n".join(finding.text for finding in findings(world.view(issue).task))
    world.approve(issue)
    assert world.state(issue) == "done"
    assert "exit 0" in proof and "only fail to import or build" in proof  # Each only loads the file that it adds.
    return proof


@pytest.mark.slow
def test_a_python_project_on_uv(make_world, mirror):
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("cents.py", "def show(cents):\n    return f'${cents / 100:.2f}'\n")
        archive.writestr("cents-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: cents\nVersion: 1.0\n")
        archive.writestr("cents-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("cents-1.0.dist-info/RECORD", "")
    name = "/cents-1.0-py3-none-any.whl"
    mirror.files = {name: wheel.getvalue(), "/simple/cents/": f'<a href="{name}">{name[1:]}</a>'.encode()}
    manifest = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = []\n'
    manifest += f'[[tool.uv.index]]\nurl = "{mirror.url}/simple"\ndefault = true\n'
    test = "import unittest\n\nclass Case(unittest.TestCase):\n    def test(self):\n        {}\n".format
    world = make_world(real=True, files={"pyproject.toml": manifest, "tests/test_nothing.py": test("pass")})
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(PYTHON), os.environ["PATH"]])
    subprocess.run(["uv", "lock", "-q"], cwd=world.path, check=True)
    register(world)
    files = {"prices.py": "from cents import show\n", "tests/test_prices.py": test("import prices; prices.show(1)")}
    world.worker.will(deliver(files, shell=f"{BY_PROXY} uv add cents"))

    assert "Dependencies changed: pyproject.toml, uv.lock" in merged_with_proof(world)
    assert 'name = "cents"' in world.read("main", "uv.lock")
    assert not any(path.startswith(".venv") for path in world.files())


@pytest.mark.slow
def test_a_node_project_whose_tests_need_a_dotenv_and_postgresql(make_world, mirror, postgres):
    tarball = io.BytesIO()
    with tarfile.open(fileobj=tarball, mode="w:gz") as archive:
        package = {"package.json": '{"name": "cents", "version": "1.0.0"}', "index.js": "exports.show = n => n / 100"}
        for name, text in package.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    release = {"name": "cents", "version": "1.0.0", "dist": {"tarball": f"{mirror.url}/cents.tgz"}}
    listing = {"name": "cents", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
    mirror.files = {"/cents": json.dumps(listing).encode(), "/cents.tgz": tarball.getvalue()}
    files = {
        "package.json": json.dumps({"name": "shop", "scripts": {"test": ". ./.env && export DATABASE && node --test"}}),
        ".npmrc": f"registry={mirror.url}\naudit=false\nupdate-notifier=false\n",
        ".gitignore": ".env\nnode_modules\n",
        "db.js": "const run = require('child_process').execFileSync\n"
        "exports.ask = sql => +run('psql', ['-Atc', sql, process.env.DATABASE])",
        "test/db.test.js": "require('assert').equal(require('../db').ask('select 1'), 1)",
    }
    world = make_world(real=True, files=files)
    write(world.path, {".env": f"DATABASE=postgres://shop:Xk29sj3Lq8vPz@127.0.0.1:{postgres}/postgres\n"})
    subprocess.run(["npm", "install", "--silent"], cwd=world.path, check=True)
    register(world, "--copy-env", ports=[postgres])
    files = {
        "total.js": "exports.total = () => require('cents').show(require('./db').ask('select 250'))",
        "test/total.test.js": "require('assert').equal(require('../total').total(), 2.5)",
    }
    world.worker.will(deliver(files, shell=f"{BY_PROXY} npm install cents"))

    assert "Dependencies changed: package-lock.json, package.json" in merged_with_proof(world)
    assert "cents" in world.read("main", "package.json")
    assert ".env" not in world.files()
