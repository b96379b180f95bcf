"""Another machine without Dask: a home of its own, and a line to it that carries only pickles."""

import pickle
from concurrent.futures import ThreadPoolExecutor, wait

from army.config.schema import Config
from army.home import Home
from army.jobs.cluster import guest
from army.jobs.cluster.trip import Trip


class OtherMachine:
    def __init__(self, root, **settings):
        self.name = root.name
        self.home = Home(root, root / "runs.jsonl", root / "log", root / "docs", root / "im.env")
        self.guest = guest.guest_home(self.home)
        self.config = Config.model_validate({"settings": {"billing": "api", **settings}})
        self.mirror = self.guest.data / "mirrors/shop.git"
        self.sent, self.received = [], []
        """Every message to it, and from it."""
        self.before_call = lambda function: None

    def call(self, function, *args):
        self.before_call(function)
        self.sent.append(message := pickle.dumps((function, args)))
        function, args = pickle.loads(message)
        self.received.append(answer := pickle.dumps(function(self.home, *args)))
        return pickle.loads(answer)

    def executor(self, home, config):
        """For `jobs.connect.using`."""
        return Travelling(lambda: self, home, config)


class Travelling:
    def __init__(self, choose, home, config):
        self.choose, self.home, self.config = choose, home, config

    def run(self, spec, stop, on_activity=lambda _: None):
        machine = self.choose()
        with Trip(self.home, self.config, spec, machine.name, machine.call) as trip, ThreadPoolExecutor() as threads:
            machine.sent.append(parcel := pickle.dumps(trip.send(stop)))
            job = threads.submit(guest.run, machine.home, machine.config, pickle.loads(parcel), stop, on_activity)
            while not wait([job], 0.1).done:
                trip.follow()
            return trip.bring_back(pickle.loads(pickle.dumps(job.result())))
