"""The proxy, between real curl and servers on loopback."""

import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from army.config.schema import Settings
from army.core.jobs import Confinement
from army.process.proxy import Proxy
from army.workspace.workbench import Workbench


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"{self.path} {len(body)} {self.headers['proxy-authorization']}".encode())


@pytest.fixture
def address():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def post(tmp_path, user_home):
    def post(arguments, *allowed):
        confinement = Confinement(env={"PATH": "/usr/bin:/bin", "HOME": str(user_home)}, domains=allowed)
        with (
            Workbench(tmp_path, confinement, Settings()) as workbench,
            workbench.shell(lambda: None) as (shell, refused),
        ):
            command = f"head -c 300000 /dev/zero | curl -s --noproxy '' --data-binary @- {arguments}"
            return subprocess.run([*shell.command, "-c", command], capture_output=True, text=True).stdout, [*refused]

    return post


@pytest.mark.parametrize("how", ["", "--proxytunnel"])
def test_an_allowed_host_is_reached_and_no_other(post, address, how):
    assert post(f"{how} '{address}/a?b'", "127.0.0.1") == ("/a?b 300000 None", [])
    assert post(f"{how} -o /dev/null {address}", "localhost") == ("", ["127.0.0.1"])


def test_the_machines_own_proxy_is_used_with_its_login(post, address, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://me:p%40ss@{address}")
    assert post("packages.example/a", "*.example") == ("http://packages.example/a 300000 Basic bWU6cEBzcw==", [])


HOSTS = {"files.example": True, "a.b.cdn.example": True, "cdn.example": False, "files.example.other": False}


@pytest.mark.parametrize(("host", "is_allowed"), HOSTS.items())
def test_a_pattern_matches_the_whole_name(host, is_allowed):
    assert Proxy(["Files.example", "*.cdn.example"]).allows(host, 443) == is_allowed
