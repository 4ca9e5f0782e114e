"""Measure the peak memory of a kernel, so that every notebook fits in a Binder session."""

from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread
from typing import Self

import psutil

#: Binder's limit of 2,000 MB, less 250 MB for the JupyterLab server.
MEMORY_LIMIT_MB = 1750

_SAMPLING_INTERVAL_SECONDS = 0.1


class MemoryMonitor:
    """A context manager that samples the total resident memory of a process and its descendants.

    `get_pid` returns the process id, or None while the process is not running.
    """

    def __init__(self, get_pid: Callable[[], int | None]) -> None:
        self.peak_mb = 0
        self._get_pid = get_pid
        self._stop_event = Event()
        self._thread = Thread(target=self._sample_until_stopped)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._stop_event.set()
        self._thread.join()

    def _sample_until_stopped(self) -> None:
        previous_children: set[psutil.Process] = set()
        while not self._stop_event.wait(_SAMPLING_INTERVAL_SECONDS):
            if pid := self._get_pid():
                with suppress(psutil.NoSuchProcess):
                    root = psutil.Process(pid)
                    children = set(root.children(recursive=True))
                    # Skip new children: between fork and exec they report their parent's memory.
                    processes = [root, *(children & previous_children)]
                    previous_children = children
                    byte_count = sum(process.memory_info().rss for process in processes)
                    self.peak_mb = max(self.peak_mb, round(byte_count / 1e6))
