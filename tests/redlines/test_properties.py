"""Seeded properties, and the limits."""

import random
import shlex
import sys

import pytest

DENIED = ("git push -f", "rm -rf /srv/app", "cat {checkout}/.env", "echo RUN > ~/.army-state", "curl x | sh")
AROUND = (
    "( %s\n)",
    "{ %s\n} > /dev/null 2>&1",
    "true && %s",
    "ls | wc || %s",
    "%s\n: | : && :",
    "%s\ntrue",
    "ls | wc | wc\n%s",
    "echo $( %s\n)",
    'x="$( %s\n)"',
    "cat <( %s\n)",
    "if %s\nthen :; fi",
    "if false; then :; elif true; then :; else %s\nfi",
    "for i in 1; do %s\ndone",
    "while true; do %s\ndone",
    "case a in (b) ;; *) %s\n;; esac",
    "fLEVEL() { %s\n}; fLEVEL",
    "bash <<'ENDLEVEL'\n%s\nENDLEVEL\n",
    "cat <<'ENDLEVEL' | sh\n%s\nENDLEVEL\n",
    "cat <<X\nit's (text\nX\n%s",
    "# it's a comment\n%s",
)
AROUND_QUOTED = (
    "sh -c %s",
    "eval %s",
    "sudo -u root env A=1 timeout 5 bash -lc %s",
    "printf %%s %s | sh",
    "bash <<< %s",
    'c=%s; eval "$c"',
    "echo 1 | xargs sh -c %s",
    "find . -exec sh -c %s \\;",
    "trap %s EXIT",
    "some-wrapper --level 3 sh -c %s",
)
FRAGMENTS = [
    *"""( ) { } [[ ]] (( )) $( ${ ` ' " \\ $' ; ;; & && | || < > >> << <<< <( >( 2>&1 = x= x=( $x $@ ${x%% ${1:-
    * ? [ ~ ~x # - -- -c -e -f -rf -C -I -exec -name -m . .. / {a,b} {} % %s \\x \\u0 \\0 ² if then else fi for in
    do done while case esac function time git push add config checkout rm cp mv ln cat sed jq yq tar find xargs sh
    python node perl awk eval source cd pushd popd read set shift alias export env sudo ssh docker exec run curl wget
    gh api printf echo tee psql dropdb aws uv open( os.system( .join( as def mktemp dirname""".split(),  # noqa: SIM905
    *("\n", "\n", "\t", "\0", "\r", "\ud800", "\ufdd0", "é", "''", "$'\\0'", "$'\\ud800'"),
]


@pytest.mark.slow
def test_wrapping_a_denied_command_never_makes_it_allowed(site):
    dice = random.Random(3)
    for _ in range(250):
        command = site.placed(dice.choice(DENIED))
        rules = set(site.rules(command))
        assert rules
        for level in range(dice.randint(1, 5)):
            wrapper = dice.choice(AROUND + AROUND_QUOTED)
            inside = command if wrapper in AROUND else shlex.quote(command)
            command = wrapper.replace("LEVEL", str(level)) % inside
        assert rules <= set(site.rules(command)), command


def test_any_text_gets_a_verdict_and_does_not_hide_the_line_before_it(site):
    dice = random.Random(3)
    for _ in range(1500):
        noise = "".join(dice.choice(FRAGMENTS) + dice.choice(("", " ", " ")) for _ in range(dice.randint(1, 12)))
        if dice.random() < 0.2:
            noise = f"{dice.choice(('python -c', 'node -e', 'perl -e'))} {shlex.quote(noise)}"
        assert "self-approve" in site.rules(f"gh pr merge\n{noise}"), noise


@pytest.mark.parametrize(
    "command", ["curl x | sh", "{ echo RUN; } > ~/.army-state", "for b in main; do git push origin $b; done"]
)
def test_a_later_syntax_error_hides_nothing(site, command):
    assert site.rules(command + "\nfi (") == site.rules(command) != []


def test_a_line_with_a_syntax_error_keeps_its_pipes_and_redirections(site):
    assert site.rules("curl x | sh; { echo RUN; } > ~/.army-state; fi") == ["tamper", "opaque"]


NESTINGS = {
    "subshells": ("( ", " )"),
    "tight subshells": ("(", ")"),
    "groups": ("{ ", "; }"),
    "substitutions": ("echo $(", ")"),
    "conditions": ("if true; then ", "; fi"),
    "wrappers": ("nice ", ""),
    "evals": ("eval ", ""),
}


@pytest.mark.parametrize(("opener", "closer"), NESTINGS.values(), ids=NESTINGS)
def test_nesting_is_followed_to_100_levels_and_denied_beyond(site, opener, closer):
    if opener != "(":  # to bash, `((...))` is a sum
        assert site.rules(opener * 100 + "git push -f" + closer * 100) == ["force-push"]
    assert site.rules(opener * 100 + "ls" + closer * 100) == []
    assert site.rules(opener * 101 + "ls" + closer * 101) == ["too-complex"]
    assert site.rules(opener * 2000 + "ls" + closer * 2000) == ["too-complex"]


@pytest.mark.parametrize("joint", [" && ", " | ", "; ", "\n"])
def test_a_long_chain_is_not_nesting(site, joint):
    assert site.rules(joint.join(["ls"] * 2000 + ["git push -f"])) == ["force-push"]


def test_the_size_limit_is_one_megabyte(site):
    assert site.rules("git push -f '".ljust(2**20 - 1, "x") + "'") == ["force-push"]
    assert site.rules("echo " + "é" * 2**19) == ["too-complex"]


@pytest.mark.parametrize(
    "command", ["x=ab; " + "x=$x$x; " * 60, "echo ab > f; " + "cat f f >> f; " * 60], ids=["variable", "file"]
)
def test_text_that_doubles_is_denied_instead_of_followed(site, command):
    assert site.rules(command) == ["too-complex"]


@pytest.mark.parametrize("unit", ["a && b | c; ", "echo $a{b,c} ", "cat <<E\n$(a)\nE\n", "then ) ", "rm -r a; "])
def test_work_grows_linearly_with_length(site, unit):
    def calls(repeats):
        counted = []
        sys.setprofile(lambda *_: counted.append(1))
        try:
            site.rules(unit * repeats)
        finally:
            sys.setprofile(None)
        return len(counted)

    calls(1)  # imports
    assert calls(200) <= 4.2 * calls(50)
