import os
import shutil
import threading
from urllib.parse import urlsplit

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from army.board.server import Server
from army.pipeline.army import Army

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
expect.set_options(timeout=60_000)


class Board:
    """The real server on a thread, and a client that has opened its link."""

    def __init__(self):
        self.port = 0
        self.start()
        self.client = requests.Session()
        self.client.get(self.url)

    def start(self):
        self._server = Server(Army.open(), self.port, "operator")
        self.url, self.port = self._server.url, urlsplit(self._server.url).port
        self.origin = f"http://127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._server.run)
        self._thread.start()

    def stop(self):
        self._server.stop()
        self._thread.join()

    def get(self, path, **options):
        return self.client.get(self.origin + path, **options)

    def html(self, path):
        response = self.get(path)
        assert response.status_code == 200, response.text
        return response.text

    def post(self, path, **form):
        return self.client.post(self.origin + path, form, headers={"origin": self.origin})


@pytest.fixture
def serve():
    boards = []
    yield lambda: boards.append(Board()) or boards[-1]
    for board in boards:
        board.stop()


@pytest.fixture
def board(world, serve):
    return serve()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """For one module only: while Playwright runs, no other test could start an event loop on this thread."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "The board's tests need Chromium on PATH: apt-get install chromium"
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("browser"))}
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET, env=env)
        # One profile for all, since making one takes as long as a short test.
        context = launched.new_context(viewport={"width": 1440, "height": 900})
        context.set_default_timeout(60_000)
        yield context


@pytest.fixture
def tab(browser):
    """A test fails on any console error that it has not taken out of `tab.errors`."""
    browser.clear_cookies()
    page = browser.new_page()
    page.errors = []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    yield page
    errors = list(page.errors)
    page.close()
    assert errors == []


@pytest.fixture
def visit(board, tab):
    """Opens a path in a tab that has the cookie."""
    tab.request.get(board.url)
    return lambda path="/": tab.goto(board.origin + path) and tab
