"""A cluster as the pipeline sees it: a list of machines, and an executor for each. Dask has stories of its own."""

import pickle
import threading
from dataclasses import replace
from unittest.mock import patch

from army.core.cluster import Cluster, Node
from army.jobs.base import MachineLost
from army.jobs.perform import Machine
from support.executor import InThread


class Machines:
    """What it knows is in files, since each dispatcher is another process."""

    def __init__(self, world):
        self.world, self._joins, self._lock = world, 0, threading.Lock()
        self._roster, self._doomed, self._cut_off = map(world.path.with_name, ("roster", "doomed", "cut-off"))
        self._cut_off.touch()
        self._write(Cluster(id="scheduler", nodes=(self._node("ant"), self._node("bee"))))

    def join(self):
        """From now on jobs go to these machines."""
        self.world.configure(cluster=True)
        patch("army.jobs.connect.read_cluster", lambda _: self.read()).start()
        patch("army.jobs.connect.open_remote", lambda home, config, _, node: _Remote(self, home, config, node)).start()

    def read(self):
        return pickle.loads(self._roster.read_bytes())

    def lose(self):
        """The next one that is about to hand back a job."""
        self._doomed.touch()

    def bring_back(self):
        self._doomed.unlink()
        cluster = self.read()
        self._write(replace(cluster, nodes=(*cluster.nodes, self._node(cluster.gone[0].name)), gone=()))

    def cut_off(self):
        """The names of the jobs whose machine was lost under them."""
        return set(self._cut_off.read_text().split())

    def hand_back(self, node, job):
        with self._lock:
            if self._doomed.exists() and not (cluster := self.read()).gone:
                others = tuple(each for each in cluster.nodes if each != node)
                self._write(replace(cluster, nodes=others, gone=(node,)))
        if node not in self.read().nodes:
            with self._cut_off.open("a") as file:
                file.write(f"{job}\n")
            raise MachineLost("cluster.job_cut_off", why=f"{node.name} is gone")

    def _node(self, name):
        self._joins += 1
        return Node(id=f"{name}-{self._joins}", name=name, address="", slots=2)

    def _write(self, cluster):
        (new := self._roster.with_suffix(".new")).write_bytes(pickle.dumps(cluster))
        new.replace(self._roster)


class _Remote(InThread):
    def __init__(self, machines, home, config, node):
        super().__init__(Machine(home, config, lambda *_: machines.world.cast))
        self.machines, self.node = machines, node

    def run(self, spec, *rest):
        result = super().run(spec, *rest)
        self.machines.hand_back(self.node, spec.site.name)
        return result

    def check_ready(self):
        pass
