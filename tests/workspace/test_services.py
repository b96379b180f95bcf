"""A job's services, with the real PostgreSQL and Redis."""

import http.server
import threading

import pytest
from support.processes import descendants
from support.repos import never
from support.world import PYTHON, eventually

from army.core.errors import ArmyError
from army.workspace import services

SERVE = {"run": f'echo hello > index.html; exec {PYTHON} -m http.server "$PORT"', "port": 9200}


@pytest.mark.slow
def test_each_job_has_its_own_empty_database_which_lives_across_its_commands_and_dies_with_it(repo):
    repo.configure(services={"db": "postgres"})

    def ask(checkout, query):
        return checkout.run(f'psql "$DATABASE_URL" -qAtc "{query}"', repo.log, never, network=False).tail.split("\n")[1]

    with repo.checkout() as one, repo.workspace.create("2-run", repo.base) as other:
        ask(one, "create table carts as select current_user, current_database(), inet_server_port()")
        assert ask(one, "table carts") == "postgres|test|5432"
        assert "does not exist" in ask(other, "table carts")
        assert "postgres" in descendants().values()
    eventually(lambda: not {"postgres", "socat"} & {*descendants().values()})


def test_presets_take_their_settings_and_the_projects_variables_win(repo):
    db = {"preset": "postgres", "user": "app", "database": "shop-db", "port": 5433}
    repo.configure(services={"db": db, "cache": "redis", "search": SERVE}, env={"DATABASE_URL": "mine"})

    seen = repo.run(
        'psql -Atc "select current_user, current_database()"; echo $DATABASE_URL; redis-cli -u "$REDIS_URL" ping;'
        "curl -s localhost:9200"
    )

    assert seen.split() == ["app|shop-db", "mine", "PONG", "hello"]


def test_a_command_may_be_what_setup_installed_and_cannot_write_the_checkout(repo):
    install = "mkdir -p .venv/bin; echo 'socat TCP-LISTEN:$PORT,fork EXEC:ls' > .venv/bin/list; chmod +x .venv/bin/list"
    run = 'touch "$ARMY_CHECKOUT/made" || touch refused; list'
    repo.configure(setup=install, services={"list": {"run": run, "port": 7000}})

    assert repo.run("socat -u TCP:127.0.0.1:7000 -; test ! -e made") == "refused"


def test_beside_its_services_set_up_still_reaches_any_host(repo):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as host:
        threading.Thread(target=host.handle_request, daemon=True).start()
        fetch = f"curl -s --noproxy '' -o /dev/null -w '%{{http_code}}' 127.0.0.1:{host.server_port}"
        repo.configure(services={"cache": "redis"}, setup=f'redis-cli set status "$({fetch})"')

        assert repo.run(f"redis-cli get status; {fetch} || true").split() == ["501", "000"]


def test_a_set_up_that_is_to_be_reused_gets_no_service(repo):
    repo.configure(services={"cache": "redis"}, setup="! redis-cli ping", setup_inputs=["app.txt"])
    with repo.checkout() as checkout:
        assert checkout.setup(repo.log, never).outcome == "pass"


FAILURES = {
    "it ends": ({"run": "echo no licence >&2; exit 3", "port": 7000}, {}, "no licence", "army doctor"),
    "it is not installed": ("redis", {}, "`redis-absent`, which is not installed", "apt-get install -y redis-server"),
    "there is no sandbox": ("postgres", {"sandbox": False}, "needs the sandbox", "sandbox: false"),
}


@pytest.mark.parametrize(("service", "settings", "cause", "cure"), FAILURES.values(), ids=FAILURES)
def test_a_service_that_does_not_start_is_named_with_its_cure(repo, monkeypatch, service, settings, cause, cure):
    monkeypatch.setitem(services._PROGRAMS, "redis", "redis-absent")
    repo.configure(services={"db": service}, settings=settings)

    with pytest.raises(ArmyError) as raised:
        repo.run("true")

    assert "`db`" in raised.value.message and cause in raised.value.message and cure in raised.value.next


def test_a_service_that_never_listens_is_not_waited_for(repo, monkeypatch):
    monkeypatch.setattr("army.workspace.workbench.SERVICE_START_SECONDS", 0.1)
    repo.configure(services={"db": {"run": "sleep 600", "port": 7000}})

    with pytest.raises(ArmyError, match="did not start listening on port 7000"):
        repo.run("true")
