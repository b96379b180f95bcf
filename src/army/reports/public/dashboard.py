"""The log for publishing: one HTML file that loads nothing and runs no script."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from army import env
from army.agents.connect import is_api_equivalent
from army.catalogue import Phrase, say
from army.home import replace_file
from army.pipeline.army import Army
from army.reports.charts import bar_chart, by_day
from army.reports.cost import day_of, dollars
from army.reports.public.public_log import PublicLog
from army.timezone import local_time
from army.wording.amounts import lasting

HITS_LISTED = 20


def write(army: Army) -> Path:
    out = Path(env.location("ARMY_OUT", str(army.home.root / "dashboard.html")))
    if out.is_dir():
        out /= "index.html"
    replace_file(out, render(army))
    out.chmod(0o644)  # A web server may have to read it.
    return out


def render(army: Army) -> str:
    log, now = PublicLog(army.ledger, army.config), time.time()
    said = partial(say, army.settings.language)
    # A log that ended months ago still gets charts with something in them.
    latest = max([log.last_run_at, *(task.at for task in log.tasks)])
    last = local_time(min(latest or now, now)).date()
    days = by_day(army.ledger, log.spent, last)
    figures: dict[str, tuple[list[float | None], Callable[[float], str]]] = {
        Phrase("dashboard.merges"): ([day.spend.merges for day in days], "{:g}".format),
        Phrase("dashboard.runs"): ([day.spend.runs for day in days], "{:g}".format),
        Phrase("dashboard.lead_time"): ([day.lead_s for day in days], lambda s: said(lasting(s))),
        Phrase("report.cost"): ([day.spend.cost_usd for day in days], dollars),
    }
    charts = {
        said(label): bar_chart(
            said(Phrase("dashboard.chart", label=label)),
            list(zip((day.date for day in days), values, strict=True)),
            show,
            said(Phrase("report.unknown")),
        )
        for label, (values, show) in figures.items()
    }
    templates = Environment(loader=PackageLoader(__package__ or "", "."), autoescape=True, undefined=StrictUndefined)
    templates.trim_blocks = templates.lstrip_blocks = True
    templates.filters |= {
        "say": said,
        "dollars": lambda amount: said(dollars(amount)),
        "day": lambda at: day_of(at) or said(Phrase("dashboard.undated")),
        "count": "{:,}".format,
    }
    templates.globals["_"] = lambda key, **values: said(Phrase(key, **values))
    return templates.get_template("dashboard.html").render(
        language=army.settings.language,
        now=now,
        total=log.spent.total,
        tasks=log.tasks,
        hits=log.hits[: -HITS_LISTED - 1 : -1],
        hit_count=len(log.hits),
        rules=Counter(hit.rule for hit in log.hits).most_common(),
        charts=charts,
        api_equivalent=is_api_equivalent(army.settings),
    )
