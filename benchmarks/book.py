"""The cost of building the book: from cold, and again with nothing to execute.

Run on an idle machine, with the public studies available: python benchmarks/book.py

It deletes `_build`. Every build reads and writes every page, so the second costs what a change of
prose does. Memory is that of a page's kernel and its workers, sampled five times a second.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]


def time_build() -> tuple[float, float, str]:
    """Build the book, and return the wall-clock seconds, the peak GB of any page, and the log."""
    program = str(shutil.which("jupyter-book", path=Path(sys.executable).parent))
    start_time, peak_bytes = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        process = psutil.Popen([program, "build", ROOT, "-W", "--keep-going"], stdout=log)
        while process.poll() is None:
            with suppress(psutil.Error):  # A process may end during sampling.
                for kernel in process.children():
                    processes = [kernel, *kernel.children(recursive=True)]
                    peak_bytes = max(peak_bytes, sum(x.memory_info().rss for x in processes))
            time.sleep(0.2)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, program)
        log.seek(0)
        return time.perf_counter() - start_time, peak_bytes / 1e9, log.read()


def main() -> None:
    shutil.rmtree(ROOT / "_build", ignore_errors=True)
    seconds, peak_memory_gb, log = time_build()
    pages = sorted((float(s), name) for name, s in re.findall(r"executed (\S+) in (\S+) s", log))
    print(f"From cold: {seconds:.0f} s. Largest page: {peak_memory_gb:.2f} GB. Slowest pages:")
    for duration, name in pages[:-7:-1]:
        print(f"  {name}: {duration:.0f} s")
    print(f"Again: {time_build()[0]:.0f} s")


if __name__ == "__main__":
    main()
