"""Jobs on real worker processes and a real cluster, and runs that resume."""

import importlib.util
import os
import subprocess
import sys
import threading
import time
from dataclasses import replace
from functools import partial

import joblib
import numpy as np
import pytest

import intertemporal as it
from intertemporal.inference.maximum_likelihood import batches
from intertemporal.parallel.fingerprints import Fingerprinter
from intertemporal.parallel.runner import Runner

# As a notebook would: a model of lambdas in __main__, and no guard.
SETUP_SCRIPT = """
import sys, time
import intertemporal as it
from intertemporal.planning import Population, recover_parameters, simulated_study

transform = lambda x: it.xp.log1p(x)
k = it.Parameter("k", dimension=it.units.RATE, prior=it.Prior(-2, 2))
model = it.Model("mine", [k], log_discount=lambda delay, k: -transform(k * delay))
population = Population(model, {"k": 1.0, "noise": 0.1}, "years", sd={"k": 0.5})
design = it.designs.experiment_one(seed=1)


def run_recovery(**options):
    table = recover_parameters(design, population, participants=3, replicates=6, **options)
    return table.to_csv() + table.details.to_csv()
"""

BACKENDS_SCRIPT = """
from distributed import Client, LocalCluster

expected = run_recovery(workers=1)
assert run_recovery(workers=2) == expected
choices = it.simulate(it.designs.experiment_one(2), model, {"k": 1, "noise": 0.1}, "years")
fit = lambda workers: it.fit(choices, model, "emcee", seed=1, max_steps=200, workers=workers)
cluster = LocalCluster(
    n_workers=2,
    threads_per_worker=1,
    processes=True,
    host="127.0.0.1",
    dashboard_address=None,
    scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
)
with cluster, Client(cluster) as client:
    assert run_recovery(workers=client) == expected
    assert fit(client).participants().equals(fit(1).participants())
    task_counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(task_counts) == 2 and sum(task_counts.values()) == 8
"""

RESUME_SCRIPT = """
fit, replicates = simulated_study.SimulatedStudy.fit_responses, []


def record_fit(study, *arguments):
    replicates.append(study.replicate)
    if sys.argv[2] == "stall" and study.replicate == 4:
        print("stalled", flush=True)
        time.sleep(100)
    return fit(study, *arguments)


simulated_study.SimulatedStudy.fit_responses = record_fit
resumed = run_recovery(workers=1, checkpoint=sys.argv[1])
assert replicates == [4, 5], replicates
assert resumed == run_recovery(workers=1)
"""


def test_results_match_across_backends_for_model_in_main():
    completed = subprocess.run(
        [sys.executable, "-c", SETUP_SCRIPT + BACKENDS_SCRIPT],
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert completed.returncode == 0, completed.stderr


def test_killed_run_resumes_from_checkpoints(tmp_path):
    command = [sys.executable, "-c", SETUP_SCRIPT + RESUME_SCRIPT, str(tmp_path)]
    with subprocess.Popen([*command, "stall"], stdout=subprocess.PIPE, text=True) as process:
        line = process.stdout.readline()
        process.kill()
    assert line == "stalled\n"
    completed = subprocess.run([*command, "finish"], capture_output=True, text=True, timeout=100)
    assert completed.returncode == 0, completed.stderr


def report_process_id(*_):
    return {"process": os.getpid()}


def collect_process_ids(runner, job=report_process_id, **options):
    return {int(x["process"]) for x in runner.run_jobs([job] * 4, "job", **options)}


def test_workers_start_only_if_faster_or_requested(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    local_ids = {os.getpid()}
    assert collect_process_ids(Runner()) == local_ids
    assert collect_process_ids(Runner(), seconds_per_job=10, thread_count=4) == local_ids
    assert collect_process_ids(Runner(workers=1), seconds_per_job=10) == local_ids
    assert not collect_process_ids(Runner(), seconds_per_job=10) & local_ids
    assert not collect_process_ids(Runner(workers=2)) & local_ids
    with joblib.parallel_config(n_jobs=1):
        assert collect_process_ids(Runner(), seconds_per_job=10) == local_ids

    def run_nested_jobs():
        return {"process": min(collect_process_ids(Runner(), seconds_per_job=10))}

    assert collect_process_ids(Runner(workers=1), run_nested_jobs) == local_ids
    unpicklable_job = partial(report_process_id, threading.Lock())
    assert collect_process_ids(Runner(), unpicklable_job, seconds_per_job=10) == local_ids
    with pytest.raises(it.InputError, match="workers=1"):
        collect_process_ids(Runner(workers=2), unpicklable_job)


def load_module(path, source, monkeypatch):
    """Write `source` to `path`, which is not on the workers' import path, and import it."""
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, path.stem, module)
    exec(compile(source, path, "exec"), vars(module))
    return module


def test_edited_module_invalidates_checkpoints_and_worker_code(tmp_path, monkeypatch):
    source = "SIZE = {}\ndef helper(): return SIZE * {}\ndef job(): return {{'x': helper()}}"
    runner = Runner(workers=2, checkpoint=tmp_path / "checkpoints")
    for size, factor in [(1, 2), (3, 2), (3, 5)]:
        job = load_module(tmp_path / "lab_models.py", source.format(size, factor), monkeypatch).job
        assert [x["x"] for x in runner.run_jobs([job] * 2, "job")] == [size * factor] * 2


def test_fingerprint_depends_on_code_and_data_but_not_line_numbers(tmp_path):
    def compute_source_digest(source):
        namespace = {"np": np, "file": tmp_path / "factor", "__name__": "__main__"}
        exec(source, namespace)
        return Fingerprinter().compute_digest(
            replace(it.models.CATALOGUE["hyperbolic"], log_discount=namespace["f"])
        )

    # They differ only at delays that no probe reaches.
    closure = "f = (lambda c: lambda d, k: -k * np.minimum(d, c))({})"
    method = (
        "class A:\n def top(self): return {}\na = A()\nf = lambda d, k: -k * d.clip(0, a.top())"
    )
    sources = [template.format(x) for template in (closure, method) for x in (1e8, 1e9)]
    assert len({*map(compute_source_digest, sources)}) == 4
    assert compute_source_digest(
        "\nminimum = 3  # unrelated\n" + sources[0]
    ) == compute_source_digest(sources[0])
    digests = set()
    for factor in "12":
        (tmp_path / "factor").write_text(factor)
        digests.add(compute_source_digest("f = lambda d, k: -k * d * float(file.read_text())"))
    assert len(digests) == 2


def test_resume_recomputes_only_corrupt_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "CELLS_PER_BATCH", 150)
    design = it.designs.experiment_one(3, seed=1)
    choices = it.simulate(design, "hyperbolic", {"k": 0.02, "noise": 0.1}, seed=1)
    fit = partial(it.fit, choices, "hyperbolic", "ml")
    expected = fit(workers=1).participants()
    assert fit(workers=2, checkpoint=tmp_path).participants().equals(expected)
    corrupt_path, *intact_paths = tmp_path.iterdir()
    corrupt_path.write_bytes(corrupt_path.read_bytes()[:100])
    modification_times = [x.stat().st_mtime_ns for x in intact_paths]
    time.sleep(0.02)
    assert fit(checkpoint=tmp_path).participants().equals(expected)
    assert [x.stat().st_mtime_ns for x in intact_paths] == modification_times
    assert corrupt_path.stat().st_size > 100
    with pytest.raises(it.InputError, match="must be a writable directory"):
        fit(checkpoint=corrupt_path)
    with pytest.raises(it.InputError, match="a single job"):
        it.fit(choices, "hyperbolic", checkpoint=tmp_path)


def test_progress_bar_counts_checkpointed_jobs(tmp_path, capsys):
    jobs = [partial(report_process_id, 0), lambda: time.sleep(1.1) or {"x": 1}]
    Runner(checkpoint=tmp_path).run_jobs(jobs[:1], "job")
    Runner(True, 1, tmp_path).run_jobs(jobs, "job")
    assert "2/2" in capsys.readouterr().err
