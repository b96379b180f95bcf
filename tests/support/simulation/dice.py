"""Chance, and a count of the faults that it brought."""

import random
from collections import Counter


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.stormy = True
        """Once it is off nothing more goes wrong, so that every task can end."""
        self.faults = Counter()

    def one_in(self, odds, fault=None):
        happens = self.stormy and self.randrange(odds) == 0
        if happens and fault:
            self.faults[fault] += 1
        return happens
