"""A worker's run on its workbench, whatever the runtime."""

from dataclasses import replace

from army.agents.base import OnActivity, Runtime
from army.core.jobs import AgentJob, AgentResult, ShouldStop
from army.workspace.workbench import Workbench


def run_worker(
    job: AgentJob, workbench: Workbench, runtime: Runtime, should_stop: ShouldStop, on_activity: OnActivity
) -> AgentResult:
    """Raises, before anything is paid for, if the sandbox or a service does not start."""
    workbench.start_services(should_stop)
    bounds = workbench.bounds
    with workbench.shell(should_stop) as (shell, refused_hosts):
        result = runtime.run(replace(job, shell=shell), lambda: should_stop() or bounds.breach, on_activity)
    if breach := bounds.measure():
        result = replace(result, ending="failed", reason=breach, output=None)
    return replace(result, refused_hosts=(*result.refused_hosts, *refused_hosts))
