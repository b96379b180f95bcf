"""Hosts, a company's CA and proxy, and Apps."""

import hashlib
import os
import stat
import time

import pytest
from support.github import GitHub
from support.github.forges import new_forge
from support.github.network import Proxy, private_certificate

from army.config.network import BUNDLES
from army.config.schema import Config, Project
from army.core.errors import LoggedOut, Unavailable
from army.forge.github.hosts import api_of
from army.home import Home
from army.ops import service_env, units
from army.pipeline.army import Army
from army.text.secrets import mask
from army.workspace.mirror import Mirror
from army.workspace.sandbox_policy import surroundings

HOST = "git.acme.test"
PUBLIC, COMPANY = "https://api.github.com", f"https://{HOST}/api/v3"


@pytest.mark.parametrize(
    ("repo", "default", "api"),
    [
        ("acme/shop", "", PUBLIC),
        ("acme/shop", COMPANY, COMPANY),
        (f"https://{HOST}/acme/shop", "", COMPANY),
        (f"https://me:secret@{HOST}:8443/acme/shop.git", COMPANY, f"https://{HOST}:8443/api/v3"),
        (f"git@{HOST}:acme/shop.git", "", COMPANY),
        (f"ssh://git@{HOST}:2222/acme/shop", f"https://{HOST}:8443/api/v3", f"https://{HOST}:8443/api/v3"),
        ("https://acme.ghe.com/acme/shop", "", "https://api.acme.ghe.com"),
        ("https://GitHub.com/acme/shop", COMPANY, PUBLIC),
        ("https://github.com/acme/shop", "http://127.0.0.1:9", "http://127.0.0.1:9"),
        ("git@github.com-work:acme/shop", "", PUBLIC),
        ("git@work:acme/shop", COMPANY, COMPANY),
    ],
)
def test_a_repo_written_as_a_url_keeps_its_host(monkeypatch, repo, default, api):
    monkeypatch.setenv("GITHUB_API_URL", default)
    project = Config.model_validate({"projects": {"shop": {"repo": repo}}}).project("shop")
    assert (project.repo, api_of(project.site)) == ("acme/shop", api)


def test_a_token_goes_only_to_its_own_host(hub, shop, tmp_path, monkeypatch):
    (tmp_path / "gh").write_text('#!/bin/sh\necho "$GH_TOKEN$GH_ENTERPRISE_TOKEN"\n')  # As gh itself answers.
    (tmp_path / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with GitHub(tmp_path / "company") as company:
        company.token = "the-companys-token"
        number = (theirs := company.create_repo("acme/shop")).open_issue("A", labels=["auto-eligible"])
        monkeypatch.setenv("GH_ENTERPRISE_TOKEN", company.token)
        for host in ("", "another.test"):
            monkeypatch.setenv("GH_HOST", host)
            with pytest.raises(LoggedOut, match="GH_TOKEN and an App are for"):
                new_forge(theirs.url).eligible()
        monkeypatch.delenv("GH_HOST")
        with pytest.raises(LoggedOut, match="GH_TOKEN and an App are for"):
            new_forge(theirs.url).eligible()
        assert company.requests == []

        monkeypatch.setenv("GH_HOST", f"127.0.0.1:{company.port}")
        assert (list(new_forge(theirs.url).eligible()), new_forge().eligible()) == ([number], {})
        assert all(request.authorised for request in (*hub.requests, *company.requests))
        assert new_forge(theirs.url).traits.identity != new_forge().traits.identity


def test_a_default_host_that_is_enterprise_gets_its_own_token_and_not_github_coms(hub, shop, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "a-token-for-github.com")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", hub.token)
    assert (new_forge().eligible(), [request.authorised for request in hub.requests]) == ({}, [True])


def test_an_apps_token_in_the_long_format_is_masked_whoever_it_was_given_to():
    assert mask(f"token: ghs_15368_{'aB3' * 12}.{'c-D' * 20}.{'e_F' * 20} ok") == "token: [masked] ok"


def with_large_file(repo, content=b"a large file"):
    oid = hashlib.sha256(content).hexdigest()
    repo.large_files[oid] = content
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"
    return repo.push("main", {".gitattributes": "*.bin filter=lfs -text\n", "a.bin": pointer})


def there_and_back(forge, repo, sha):
    """Fetch a commit with its large file, and push both back."""
    mirror = Mirror(Home.from_env(), Project(name="shop", repo="acme/shop"), forge.remote)
    mirror.fetch(sha)
    mirror.fetch_large_files(sha)
    repo.large_files.clear()
    mirror.push(sha, "army/issue-1", expected=None)
    return repo.head("army/issue-1"), list(repo.large_files.values())


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "SSL_CERT_FILE"])
def test_a_private_ca_and_a_proxy_serve_the_api_git_and_lfs_under_systemd(tmp_path, monkeypatch, variable):
    tls, certificate = private_certificate(tmp_path, HOST)
    with GitHub(tmp_path / "github", tls=tls, host=HOST) as hub, Proxy({f"{HOST}:443": hub.port}) as proxy:
        sha = with_large_file(shop := hub.create_repo("acme/shop"))
        for name in BUNDLES:
            monkeypatch.delenv(name, raising=False)
        os.environ.update(HTTPS_PROXY=proxy.url, GH_HOST=HOST, GH_ENTERPRISE_TOKEN=hub.token)
        with pytest.raises(Unavailable, match="not one that this machine trusts"):
            new_forge(shop.url).eligible()

        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv(variable, certificate.name)
        units.write(army := Army.open(), tmp_path / "units", watch=False)
        service_env.store_secrets(service_env.capture(army))
        monkeypatch.chdir("/")
        with service_env.entered(service_env.read(tmp_path / "units" / units.DISPATCH)):
            assert there_and_back(new_forge(shop.url), shop, sha) == (sha, [b"a large file"])
        assert hub.token not in (tmp_path / "units" / units.DISPATCH).read_text()


@pytest.fixture
def app(hub, shop, tmp_path):
    os.environ.update(hub.install_app(tmp_path))
    return hub.app


def test_an_app_acts_under_its_own_name_and_knows_its_own_words(hub, shop, app, forge):
    number = forge.create_issue("key", "A", "", ["auto-eligible"])
    forge.put_comment(forge.issue(number), "status", "Working")
    shop.edit_issue(number, body="Edited by army", by=hub.account)
    shop.comment(number, "<!-- army:status -->\nForged", by="acme-army")

    issue = new_forge().issue(number)
    assert (issue.author, issue.distrust) == ("acme-army[bot]", None)
    assert [comment.key for comment in issue.comments] == ["status", None]
    (token,) = app.tokens
    (kept,) = (file for file in Home.from_env().root.rglob("*") if file.is_file() and token in file.read_text())
    assert (stat.S_IMODE(kept.stat().st_mode), mask(token)) == (0o600, "[masked]")


@pytest.mark.slow
def test_an_apps_token_is_renewed_before_it_expires_for_git_and_lfs_too(hub, shop, app, forge, monkeypatch):
    sha, now = with_large_file(shop), time.time
    forge.eligible()
    monkeypatch.setattr(time, "time", lambda: now() + 3700)

    assert there_and_back(forge, shop, sha) == (sha, [b"a large file"])
    assert len(app.tokens) == 2
    assert all(request.authorised for request in (*hub.requests, *hub.transfers))


def test_an_apps_token_that_was_revoked_is_replaced_without_a_failure(shop, app, forge):
    forge.add_comment(number := shop.open_issue("A"), "One", "operator")
    app.tokens.clear()
    forge.add_comment(number, "Two", "operator")
    assert [comment.body for comment in shop.issues[number].comments] == ["One", "Two"]


def test_an_app_may_be_named_in_im_env_and_its_key_is_hidden_from_agents(hub, shop, app):
    home = Home.from_env()
    home.im_env.parent.mkdir()
    home.im_env.write_text("".join(f"{name}={os.environ.pop(name)}\r\n" for name in app.env))

    assert new_forge().eligible() == {}
    assert app.key in surroundings(home, Config(), Project(repo="acme/shop")).hidden


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("GITHUB_APP_ID", "", "Only one of"),
        ("GITHUB_APP_ID", "1", "gives the App 1 no token"),
        ("GITHUB_APP_KEY", "/nowhere.pem", "cannot be read"),
        ("GITHUB_APP_KEY", __file__, "not an App's private key"),
        ("GITHUB_APP_KEY", "-----BEGIN RSA PRIVATE KEY-----", "holds the key itself"),
    ],
)
def test_a_mistake_in_an_apps_settings_is_named(app, monkeypatch, name, value, words):
    monkeypatch.setenv(name, value)
    with pytest.raises(LoggedOut, match=words):
        new_forge().eligible()


def test_an_app_that_is_not_installed_says_so(app):
    with pytest.raises(LoggedOut, match="not installed on other/shop"):
        new_forge("other/shop").eligible()
