"""What an eval's results add up to."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from math import sqrt
from statistics import NormalDist
from typing import Any

from army.evals.store import Eval
from army.evals.values import PastTask, Result

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Rate:
    count: int
    of: int

    @property
    def share(self) -> float:
        return self.count / self.of if self.of else 0

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%. Unlike the usual one it holds for few tasks, and for all or none of them."""
        middle, weight = self.count + _Z**2 / 2, self.of + _Z**2
        half = _Z * sqrt(self.count * (1 - self.share) + _Z**2 / 4)
        return round(max((middle - half) / weight, 0), 4), round(min((middle + half) / weight, 1), 4)


@dataclass(frozen=True)
class Score:
    rates: dict[str, Rate]
    """`solved`, `offered` and `offered_wrong` of the tasks, and `wrong_of_offered` of the offers."""
    cost_usd: float

    @classmethod
    def of(cls, results: Collection[Result]) -> "Score":
        offered = [each for each in results if each.offered]
        wrong = sum(not each.solved for each in offered)
        rates = {
            "solved": Rate(sum(each.solved for each in results), len(results)),
            "offered": Rate(len(offered), len(results)),
            "offered_wrong": Rate(wrong, len(results)),
            "wrong_of_offered": Rate(wrong, len(offered)),
        }
        return cls(rates, round(sum(each.cost_usd for each in results), 6))

    @property
    def cost_per_task_usd(self) -> float:
        return self.cost_usd / max(self.rates["solved"].of, 1)


def as_json(evaluation: Eval) -> dict[str, Any]:
    """Of the tasks that have a result."""
    plan, score = evaluation.plan, Score.of(evaluation.results.values())
    return {
        "eval": evaluation.number,
        "tasks": len(evaluation.results),
        "unfinished": len(evaluation.unfinished),
        **{name: score.rates[name].count for name in ("solved", "offered", "offered_wrong")},
        "cost_usd": score.cost_usd,
        "intervals": {name: rate.interval for name, rate in score.rates.items()},
        "looked_at": plan.search.looked_at,
        "dropped": plan.search.dropped,
        "models": plan.team.models.model_dump(),
        "effort": plan.team.effort.model_dump(),
        "role_texts": plan.team.texts_digest,
        "results": [_task_json(evaluation, task) for task in evaluation.tasks if task.commit in evaluation.results],
    }


def _task_json(evaluation: Eval, task: PastTask) -> dict[str, Any]:
    result, files = evaluation.results[task.commit], evaluation.files(task)
    return {
        "commit": task.commit,
        "title": task.title,
        "issue": task.issue,
        "outcome": result.outcome,
        "offered": result.offered,
        **{name: value for name, value in asdict(result).items() if name not in ("ending", "sha", "why_phrase")},
        "new_names": task.new_names,
        "transcripts": files.transcripts,
        "diff": files.own_diff if result.sha else None,
        "real_diff": files.real_diff,
    }
