import json
from dataclasses import dataclass

import pytest

from army.cli.main import army


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out or self.err.splitlines()[-1])


@pytest.fixture
def army_eval(capsys):
    def run(*args):
        with pytest.raises(SystemExit) as ended:
            army.main(["eval", "shop", *map(str, args)])
        return Ran(ended.value.code, *capsys.readouterr())

    return run
