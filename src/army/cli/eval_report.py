"""Evals on a terminal."""

from collections.abc import Sequence

import click
from rich.cells import cell_len

from army.catalogue import Phrase
from army.cli.patch import coloured
from army.cli.screen import hang, heading, marked, styled, suggest
from army.cli.tasklogs import TaskLogs
from army.evals import wording
from army.evals.score import Score
from army.evals.store import Eval
from army.evals.values import PastTask
from army.reports.cost import dollars
from army.text.escape import one_line
from army.timezone import local_minute

TITLE_CELLS = 50


def results(evals: Sequence[Eval]) -> list[str]:
    """One eval, or several side by side."""
    last, lines = evals[-1], []
    for each in evals:
        lines += heading(f"Eval {each.number} of {each.project}", wording.team(each.plan.team))
    tasks = {task.commit: task for each in evals for task in each.tasks}.values()
    head = [cell for each in evals for cell in (f"EVAL {each.number}" if evals[1:] else "OUTCOME", "COST", "ROUNDS")]
    rows = [
        [
            task.commit[:7] + "*" * bool(task.new_names),
            *(cell for each in evals for cell in _cells(each, task)),
            styled(one_line(task.title, TITLE_CELLS)),
        ]
        for task in tasks
    ]
    lines += ["", *_table([["COMMIT", *head, "TASK"], *rows]), ""]
    scores = [Score.of(each.results.values()) for each in evals]
    totals = [["", *(cell for each in evals for cell in (f"EVAL {each.number}", ""))]] if evals[1:] else []
    for name in scores[0].rates:
        rates = (score.rates[name] for score in scores)
        figures = (cell for rate in rates for cell in (wording.count_of(rate), wording.share(rate)))
        totals.append([Phrase(f"eval.rate.{name}"), *figures])
    costs = ((dollars(each.cost_usd), f"{dollars(each.cost_per_task_usd)} a task") for each in scores)
    lines += [*_table([*totals, ["Cost", *(cell for pair in costs for cell in pair)]]), ""]
    for note in (wording.search_summary(last.plan.search), *wording.CAVEATS):
        lines += hang("", note, "faint")
    command = f"army eval {last.project}"
    return [
        *lines,
        "",
        "A task's transcripts, and its diff with the real one:",
        *suggest([f"{command} --show {last.number} --commit {last.tasks[0].commit[:7]}"]),
        "The same tasks with other settings:",
        *suggest([f"{command} --like {last.number} --model worker=MODEL"]),
    ]


def listing(project: str, evals: Sequence[Eval]) -> list[str]:
    if not evals:
        return [f"{project} has no evals. To run one:", *suggest([f"army eval {project}"])]
    rows = [["EVAL", "BEGAN", "TASKS", "SOLVED", "WRONG", "COST", "TEAM"]]
    for each in evals:
        score, done = Score.of(each.results.values()), len(each.results)
        rows.append(
            [
                str(each.number),
                local_minute(each.plan.began),
                f"{done} of {len(each.tasks)}" if each.unfinished else str(done),
                wording.share(score.rates["solved"]),
                str(score.rates["offered_wrong"].count),
                dollars(score.cost_usd),
                styled(wording.team(each.plan.team)),
            ]
        )
    return _table(rows)


def one_task(evaluation: Eval, task: PastTask) -> list[str]:
    result, files = evaluation.results.get(task.commit), evaluation.files(task)
    lines = marked(wording.tone(result), f"{task.commit[:7]} {wording.outcome(result)}: {one_line(task.title)}")
    lines += [line for remark in wording.remarks(task, result) for line in hang("  ", remark)]
    for title, file in (("army's change", files.own_diff), ("The real change", files.real_diff)):
        if file.exists():
            lines += [*heading(title, str(file)), *coloured(file.read_text(encoding="utf-8"))]
    return [*lines, *heading("Transcripts and logs", str(files.transcripts)), *TaskLogs(files.transcripts).rows()]


def _cells(evaluation: Eval, task: PastTask) -> tuple[str, str, str]:
    if result := evaluation.results.get(task.commit):
        return styled(wording.outcome(result), wording.tone(result)), dollars(result.cost_usd), str(result.rounds)
    return wording.outcome(None) if task in evaluation.unfinished else "–", "", ""


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    sizes = [[cell_len(click.unstyle(cell)) for cell in row] for row in rows]
    widths = [max(column) for column in zip(*sizes, strict=True)]
    return [
        "  ".join(cell + " " * (width - size) for cell, size, width in zip(row, own, widths, strict=True)).rstrip()
        for row, own in zip(rows, sizes, strict=True)
    ]
