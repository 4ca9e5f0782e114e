"""Independent jobs, run by joblib on local cores or a Dask cluster, and resumed from checkpoints.

A job carries its own seed, so its result depends neither on where it runs nor on when.
"""

import multiprocessing
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil
from numbers import Integral
from os import PathLike
from time import perf_counter
from types import ModuleType
from typing import Any, TypeAlias

from intertemporal.arrays import Seed
from intertemporal.errors import InputError
from intertemporal.parallel.checkpoints import CheckpointStore, JobResult
from intertemporal.parallel.fingerprints import Fingerprinter
from intertemporal.parallel.pickling import pickle_value
from intertemporal.parallel.progress import create_progress_bar
from intertemporal.validation import check_seed

Job: TypeAlias = Callable[[], JobResult]
Workers: TypeAlias = Any
"""None, a number of processes, or a `distributed.Client`."""
CheckpointDirectory: TypeAlias = str | PathLike[str] | None

ERROR_KEY = "error"
"""A result with this key is a failure. It is not stored, so a resumed run retries the job."""
MAX_WORKERS = 1024
_WORKER_STARTUP_SECONDS = 2.0
"""The cost of starting workers, which they must save in order to be used by default."""
_CLUSTER_QUEUE_LENGTH = 4096
_IS_IN_JOB = ContextVar("is_in_job", default=False)


@dataclass(frozen=True)
class Runner:
    """Runs jobs on `workers`, stores results in `checkpoint`, and shows a bar if `progress`."""

    progress: bool = False
    workers: Workers = None
    checkpoint: CheckpointDirectory = None

    def __post_init__(self) -> None:
        workers = self.workers
        is_integer = isinstance(workers, Integral) and not isinstance(workers, bool)
        if not (
            workers is None
            or self._uses_cluster
            or (is_integer and (workers == -1 or 1 <= workers <= MAX_WORKERS))
        ):
            raise InputError(
                f"`workers` must be a number of processes from 1 to {MAX_WORKERS:,}, "
                f"-1 for every core, or a Dask Client; got {workers!r}."
            )

    @property
    def _uses_cluster(self) -> bool:
        distributed = sys.modules.get("distributed")
        return distributed is not None and isinstance(self.workers, distributed.Client)

    @cached_property
    def _store(self) -> CheckpointStore | None:
        return None if self.checkpoint is None else CheckpointStore(self.checkpoint)

    def resolve_seed(self, seed: Seed) -> int:
        """Return an integer seed. Without `seed`, a resumed run reuses its first one."""
        resolved = check_seed(seed)
        if seed is not None or self._store is None:
            return resolved
        if stored := self._store.load_result(b"seed"):
            return int(stored["seed"])
        self._store.save_result(b"seed", {"seed": resolved})
        return resolved

    def run_jobs(
        self,
        jobs: Sequence[Job],
        unit: str,
        *,
        job_sizes: Sequence[int] | None = None,
        seconds_per_job: float = 0.0,
        thread_count: int = 1,
    ) -> list[JobResult]:
        """Return the result of each of `jobs`, in order.

        Job i counts as `job_sizes[i]` of `unit` on the progress bar. Each job uses `thread_count`
        cores, and is assumed to take `seconds_per_job` until one has been timed.
        """
        store, fingerprinter, results = self._store, Fingerprinter(), {}
        job_sizes = job_sizes or [1] * len(jobs)
        if store:
            keys = [fingerprinter.compute_digest(job) for job in jobs]
            results = {
                i: stored for i, key in enumerate(keys) if (stored := store.load_result(key))
            }
        pending_jobs = {i: job for i, job in enumerate(jobs) if i not in results}
        completed_size = sum(job_sizes[i] for i in results)
        with create_progress_bar(
            self.progress, total=sum(job_sizes), initial=completed_size, unit=unit
        ) as bar:
            for i, result in self._schedule_jobs(
                pending_jobs, fingerprinter, seconds_per_job, thread_count
            ):
                results[i] = result
                if store and ERROR_KEY not in result:
                    store.save_result(keys[i], result)
                bar.update(job_sizes[i])
        return [results[i] for i in range(len(jobs))]

    def _schedule_jobs(
        self,
        pending_jobs: dict[int, Job],
        fingerprinter: Fingerprinter,
        seconds_per_job: float,
        thread_count: int,
    ) -> Iterator[tuple[int, JobResult]]:
        """Yield (index, result) of `pending_jobs`, run in this process until workers are faster."""
        worker_count, is_explicit = (
            self._resolve_worker_count(thread_count)
            if len(pending_jobs) > 1
            else (1, self._uses_cluster)
        )
        total_seconds = 0.0
        for completed_count, index in enumerate(list(pending_jobs), 1):
            round_count = ceil(len(pending_jobs) / worker_count)
            saved_seconds = seconds_per_job * (len(pending_jobs) - round_count)
            if self._uses_cluster or (
                worker_count > 1 and (is_explicit or saved_seconds > _WORKER_STARTUP_SECONDS)
            ):
                # Fingerprinting collects the user's modules.
                fingerprinter.compute_digest([*pending_jobs.values()])
                try:
                    pickle_value(pending_jobs[index], fingerprinter.user_modules)
                except Exception as error:  # The exception type depends on the object.
                    if is_explicit:
                        raise InputError(
                            f"The model cannot be sent to workers: {error}. Keep open files and "
                            "locks out of its functions, or pass workers=1."
                        ) from error
                    worker_count = 1
                else:
                    yield from self._dispatch_jobs(
                        pending_jobs, fingerprinter.user_modules, worker_count
                    )
                    return
            start_time = perf_counter()
            result = _run_job(pending_jobs.pop(index))
            total_seconds += perf_counter() - start_time
            seconds_per_job = total_seconds / completed_count
            yield index, result

    def _resolve_worker_count(self, thread_count: int) -> tuple[int, bool]:
        """Return the number of concurrent jobs, and whether the user set that number explicitly."""
        import joblib

        if self._uses_cluster:
            return 1, True
        if self.workers is not None:
            return joblib.cpu_count() if self.workers == -1 else int(self.workers), True
        backend, configured_count = joblib.parallel.get_active_backend()
        if _IS_IN_JOB.get() or backend.nesting_level or multiprocessing.parent_process():
            return 1, False  # The parent has already allocated the cores.
        if configured_count is not None or type(backend).__name__ != "LokyBackend":
            return joblib.effective_n_jobs(configured_count or -1), True
        return max(1, joblib.cpu_count() // thread_count), False

    def _dispatch_jobs(
        self, jobs: dict[int, Job], user_modules: set[ModuleType], worker_count: int
    ) -> Iterator[tuple[int, JobResult]]:
        import joblib

        config: dict[str, Any] = {} if self.workers is None else {"backend": "loky"}
        worker_count, queue_length = min(worker_count, len(jobs)), 4 * worker_count
        if self._uses_cluster:
            config = {"backend": "dask", "client": self.workers}
            worker_count, queue_length = 2, _CLUSTER_QUEUE_LENGTH
        with joblib.parallel_config(**config) as settings:
            if self._uses_cluster:
                # A scheduler's workers may still be queued. With none joblib would raise, and
                # with one it would run every job in this process.
                settings["backend"].effective_n_jobs = lambda _: 2
            parallel = joblib.Parallel(
                worker_count,
                return_as="generator_unordered",
                batch_size=1,
                pre_dispatch=queue_length,
            )
        return parallel(
            joblib.delayed(_run_serialized_job)(i, _SerializedJob(pickle_value(job, user_modules)))
            for i, job in jobs.items()
        )


@dataclass(frozen=True)
class _SerializedJob:
    """A pickled job. Dask would scatter bare bytes, and lose them with the worker that has them."""

    payload: bytes


def _run_serialized_job(index: int, serialized_job: _SerializedJob) -> tuple[int, JobResult]:
    return index, _run_job(pickle.loads(serialized_job.payload))


@cache
def _get_thread_pool_controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _run_job(job: Job) -> JobResult:
    """Run `job` with one BLAS thread, so that its summation order is the same everywhere."""
    token = _IS_IN_JOB.set(True)
    try:
        with _get_thread_pool_controller().limit(limits=1, user_api="blas"):
            return job()
    finally:
        _IS_IN_JOB.reset(token)
