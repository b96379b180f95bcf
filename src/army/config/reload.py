"""Following `projects.yaml` from a process that keeps running."""

import threading
from pathlib import Path

from army.config.load import parse_config, read_config
from army.config.schema import Config
from army.core.errors import ConfigError


class Reloader:
    """Keeps the last good configuration while the file is broken. Threads may share one."""

    def __init__(self, file: Path, config: Config) -> None:
        self.config = config
        self.problem: ConfigError | None = None
        """What is wrong with the file now."""
        self._file = file
        self._content: bytes | None = None
        self._lock = threading.Lock()

    def refresh(self) -> bool:
        """Read the file again, and say whether `config` or `problem` has changed."""
        with self._lock:
            before = self._state()
            last, self._content = self._content, None
            try:
                # By content: a file that is saved twice in an instant keeps its time.
                self._content = read_config(self._file)
                if self._content != last:
                    self.config, self.problem = parse_config(self._content, self._file), None
            except ConfigError as error:
                self.problem = error
            return self._state() != before

    def _state(self) -> object:
        # The order of projects counts: the first in a repository gets its unlabelled issues.
        return self.config, list(self.config.projects), self.problem and self.problem.message
