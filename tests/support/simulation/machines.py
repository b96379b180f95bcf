"""A cluster as the pipeline sees it: a list of machines, and an executor for each. Dask has stories of its own."""

import pickle
from dataclasses import replace
from unittest.mock import patch

from army.core.cluster import Cluster, Node
from army.jobs.base import MachineLost
from army.jobs.perform import Machine
from support.executor import InThread


class Machines:
    """What it knows is in files, since each dispatcher is another process."""

    def __init__(self, world):
        self.world, self._joins = world, 0
        self._roster, self._cut_off = world.path.with_name("roster"), world.path.with_name("cut-off")
        self._cut_off.touch()
        self._write(Cluster(id="scheduler", nodes=(self._node("ant"), self._node("bee"))))

    def join(self):
        """From now on jobs go to these machines."""
        self.world.configure(cluster=True)
        patch("army.pipeline.army.read_cluster", lambda _: self.read()).start()
        patch("army.jobs.connect.open_remote", lambda home, config, _, node: _Remote(self, home, config, node)).start()

    def read(self):
        return pickle.loads(self._roster.read_bytes())

    def lose(self):
        first, *others = (cluster := self.read()).nodes
        self._write(replace(cluster, nodes=tuple(others), gone=(first,)))

    def bring_back(self):
        cluster = self.read()
        self._write(replace(cluster, nodes=(*cluster.nodes, self._node(cluster.gone[0].name)), gone=()))

    def cut_off(self):
        """The names of the jobs whose machine was lost under them."""
        return set(self._cut_off.read_text().split())

    def note_cut_off(self, name):
        with self._cut_off.open("a") as file:
            file.write(f"{name}\n")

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
        if self.node not in self.machines.read().nodes:
            self.machines.note_cut_off(spec.site.name)
            raise MachineLost("cluster.job_cut_off", why=f"{self.node.name} is gone")
        return result

    def check_ready(self):
        pass
