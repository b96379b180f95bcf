from support.repos import write

from army.workspace.package_indexes import maven_mirrors


def test_mavens_mirrors_are_carried_without_any_login(user_home):
    mirror = "<mirrors><mirror><url>https://{}mirror.example/m2</url></mirror></mirrors>"
    servers = "<servers><server><password>hunter2</password></server></servers><!-- <mirrors>old</mirrors> -->"
    write(user_home, {".m2/settings.xml": f"<settings>{servers}{mirror.format('me:hunter2@')}</settings>"})

    assert maven_mirrors() == f"<settings>{mirror.format('')}</settings>\n"


def test_a_mirror_that_the_operator_has_removed_does_not_live_on_in_the_download_cache(repo, user_home):
    write(user_home, {".cargo/config.toml": "[source.crates-io]\nreplace-with = 'old-mirror'\n"})
    repo.configure(setup="true")
    assert "old-mirror" in repo.run('cat "$CARGO_HOME/config.toml"')

    write(user_home, {".cargo/config.toml": None})
    assert repo.run('ls "$CARGO_HOME"') == ""
