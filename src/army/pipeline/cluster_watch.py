"""What a dispatcher does about machines that come and go."""

from collections.abc import Iterable

from army.catalogue import Phrase, sentence
from army.core.cluster import Cluster
from army.core.jobs import CURED_BY_A_PERSON
from army.core.view import View
from army.pipeline import holds, outbox
from army.pipeline.army import Army


class ClusterWatch:
    def __init__(self, army: Army) -> None:
        self._seen = army.cluster()
        self._told: set[str] = set()

    def has_changed(self, army: Army) -> bool:
        """Since the last call. Any task's next step may be different then."""
        before, self._seen = self._seen, army.cluster()
        return before != self._seen

    def tell(self, army: Army, views: Iterable[View]) -> None:
        """Once for each lost machine, and once for each reason that tasks have no machine."""
        if not (cluster := army.cluster()):
            return
        for node in cluster.lost:
            self._once(army, node.id, Phrase("cluster.machine_lost", name=node.name), Phrase("cluster.told.lost"))
        for view in (view for view in views if view.step.obstacle == "machine"):
            tags = army.project(view.ref.project).config.runs_on
            if not cluster.fitting(tags):  # One may have joined since the view was taken.
                text = Phrase("cluster.told.waiting", ref=view.ref, why=view.step.why)
                self._once(army, _cause(cluster, tags), Phrase("cluster.told.no_machine"), text)

    def _once(self, army: Army, key: str, title: str, text: str) -> None:
        if key not in self._told:
            self._told.add(key)
            language = army.settings.language
            outbox.tell(army, f"cluster {key}", sentence(language, title), sentence(language, text))


def lift_restarted(army: Army) -> None:
    """Lift the holds of machines that have joined again, since whoever did that is retrying."""
    if cluster := army.cluster():
        joined_at = {node.name: node.joined_at for node in cluster.nodes}
        for hold in army.ledger.holds():
            if hold.cause in CURED_BY_A_PERSON and joined_at.get(hold.node or "", 0) > hold.at + 1:
                holds.lift(army, hold)


def _cause(cluster: Cluster, tags: tuple[str, ...]) -> str:
    """What has left these tags without a machine. A loss that was told is not told again for the tasks that wait."""
    gone = [node.id for node in cluster.gone if node.has(tags)]
    return gone[-1] if gone else f"{cluster.id} {cluster.why_none_fits(tags)}"
