"""An executor for runtimes that live in the test's process, such as the cast."""

import pickle

from army.jobs.perform import Machine, perform


def copied(value):
    """As it would arrive in another process."""
    return pickle.loads(pickle.dumps(value))


def in_thread(runtime_for):
    """For `jobs.connect.using`."""
    return lambda home, config: InThread(Machine(home, config, runtime_for))


class InThread:
    def __init__(self, machine):
        self.machine = machine

    def run(self, spec, stop, on_activity=lambda _: None):
        return copied(perform(copied(spec), self.machine, stop, on_activity))
