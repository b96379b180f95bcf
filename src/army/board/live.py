"""Server-sent events. Each says only that the page is out of date, so a page that was cut off misses nothing."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import StreamingResponse

from army.board.cache import TaskCache
from army.board.pages import ref_in
from army.board.task_pages import live_log
from army.core.errors import ArmyError

POLL_SECONDS = 0.4


async def events(request: Request) -> StreamingResponse:
    """`since` or Last-Event-ID is the stamp that the page has. With `task`, its running agent's output counts too."""
    state, query = request.app.state, request.query_params

    async def stream() -> AsyncIterator[str]:
        known = request.headers.get("last-event-id") or query.get("since")
        yield "retry: 1000\n\n"
        while not state.stopping() and not await request.is_disconnected():
            stamp = await run_in_threadpool(_stamp, state.tasks, query.get("task"))
            if stamp != known:
                known = stamp
                yield f"id: {stamp}\ndata: changed\n\n"
            await asyncio.sleep(POLL_SECONDS)

    return StreamingResponse(stream(), media_type="text/event-stream")


def _stamp(tasks: TaskCache, task: str | None) -> str:
    board = tasks.now()
    with suppress(ArmyError, FileNotFoundError):
        view = board.views.get(ref_in(board.army, task)) if task else None
        if log := view and live_log(board.army, view):
            return f"{board.stamp}-{log.stat().st_size}"
    return board.stamp
