"""A stateful GitHub on loopback, over real bare repositories.

    with GitHub(tmp_path / "github") as hub:            # hub.env: GITHUB_API_URL and GH_TOKEN
        shop = hub.create_repo("acme/shop", {"app.py": "..."})
        number = shop.open_issue("Totals ignore refunds", labels=["auto-eligible"])
        shop.comment(number, "Mine too", by=STRANGER)

`GitHub` has the faults, the write hook and the request log; `Repo` has what people do, and the state to assert on.
"""

from support.github.model import BOT, OPERATOR, STRANGER, TRIAGER, WRITER, Job
from support.github.repo import Repo
from support.github.server import GitHub
from support.github.wire import Drop

__all__ = ["BOT", "OPERATOR", "STRANGER", "TRIAGER", "WRITER", "Drop", "GitHub", "Job", "Repo"]
