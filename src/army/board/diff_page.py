"""The page for reviewing a commit. A task's page has it inside each round."""

from itertools import groupby

from starlette.requests import Request
from starlette.responses import Response

from army.board import colouring, diffs
from army.board.cache import look
from army.board.paging import number_in, page_of
from army.board.render import page
from army.board.rounds import rounds
from army.board.state import BoardState
from army.board.task_pages import ref_of
from army.core import events as e
from army.core.errors import ArmyError
from army.core.view import View

ROWS = 1000


def diff(request: Request, board: BoardState) -> Response:
    """A commit's change `since` an earlier commit, or since `base`. `file` shows one file, unfolded."""
    army, sha, query = board.army, request.path_params["sha"], request.query_params
    view = look(army, ref_of(request, army))
    shown_round = next((each for each in reversed(rounds(view.task)) if each.sha == sha), None)
    if not (shown_round and shown_round.base):
        raise ArmyError("board.unknown_commit", sha=sha[:7], ref=view.ref)
    mirror = army.project(view.ref.project).mirror
    if mirror.missing(shown_round.base, sha):
        raise ArmyError("board.not_fetched", sha=sha[:7], args=view.ref.args)

    seen = _last_seen(view, sha)
    earlier = [each for each in dict.fromkeys(seen.values()) if not mirror.missing(each)]
    since = asked if (asked := query.get("since", seen.get(request.app.state.operator))) in earlier else None
    change = diffs.read(mirror, shown_round.base, sha, since)
    only = next((file for file in change.files if file.number == number_in(query.get("file", ""), -1)), None)
    shown = page_of([(only, line) for line in only.lines] if only else change.rows, query.get("page", ""), ROWS)
    parts = [
        (file, colouring.coloured(file.path, tuple(line for _, line in rows if line)))
        for file, rows in groupby(shown.items, lambda row: row[0])
    ]
    return page(
        request,
        board,
        "diff",
        view=view,
        round=shown_round,
        earlier=earlier,
        since=since,
        change=change,
        only=only,
        shown=shown,
        parts=parts,
        rows_in_page=ROWS,
        is_split=query.get("layout", request.cookies.get("army_layout")) == "split",
        side_by_side=colouring.side_by_side,
        visible=colouring.visible,
    )


def _last_seen(view: View, sha: str) -> dict[str | None, str]:
    """For each person, the last commit that they decided on before this one was made."""
    seen: dict[str | None, str] = {}
    for event in view.task.record.events:
        match event:
            case e.Submitted() | e.Checked() if event.sha == sha:
                break
            case e.Rejected(kind="push" | "merge") | e.Approved(kind="merge"):
                seen[event.by] = event.sha
            case e.Heard(feedback=feedback) if feedback and feedback.sha:
                seen[event.by] = feedback.sha
    return seen
