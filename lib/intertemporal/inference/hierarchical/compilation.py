"""Compiled code, cached in memory and on disk without any process-wide setting of JAX.

The cache is an optimisation only. A directory that is missing, read-only or damaged costs a
compilation, and never changes a result.
"""

import os
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import jax
import numpy as np
from jax.experimental import serialize_executable
from platformdirs import user_cache_path

MAX_DISK_BYTES = 250_000_000
MAX_PROGRAMS_IN_MEMORY = 4
# Each chain has a core to itself, so splitting its arrays across threads only wastes time.
_COMPILER_OPTIONS: dict[str, Any] = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_prefer_vector_width": 512,
    "xla_backend_optimization_level": 1,
}
_programs: dict[str, Any] = {}


def compile_cached(
    function: Callable[..., Any], arguments: tuple[Any, ...], output_tree: Any, source: str
) -> Callable[..., Any]:
    """Return `function`, compiled for the shapes of `arguments`.

    `output_tree` is the structure of its result. `source` must differ between any two functions
    that compute different things, apart from the code of this package, which is accounted for.
    """
    leaves, input_tree = jax.tree.flatten(arguments)
    key = _compute_key(source, str(input_tree), [str(jax.typeof(x)) for x in leaves])
    cache = os.environ.get("INTERTEMPORAL_CACHE") or user_cache_path("intertemporal")
    path = Path(cache) / "compiled" / f"{key}.xla"
    program = _programs.pop(key, None) or _read_program(path, arguments, output_tree)
    if program is None:
        # JAX keeps its traces for as long as their function lives, so each gets a new one.
        lowered = jax.jit(lambda *x: function(*x)).lower(*arguments)
        pool = ThreadPoolExecutor(1)  # A compilation cannot be interrupted, but waiting for it can.
        future = pool.submit(lowered.compile, _COMPILER_OPTIONS)
        pool.shutdown(wait=False)
        _write_program(path, program := future.result())
    _programs[key] = program
    for old_key in list(_programs)[:-MAX_PROGRAMS_IN_MEMORY]:
        _programs.pop(old_key, None)
    return program


def _compute_key(*parts: object) -> str:
    """Return a digest of `parts`, this package's code, the compiler and the processor."""
    code = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    compiler = jax.__version__, jax.lib.__version__, os.environ.get("XLA_FLAGS")
    settings = jax.config.jax_default_matmul_precision, jax.config.jax_default_device  # type: ignore[attr-defined]
    machine = platform.node(), platform.machine(), np.show_config("dicts")["SIMD Extensions"]
    environment = compiler, settings, machine, jax.devices()[0].device_kind
    return sha256(repr((parts, code, environment)).encode()).hexdigest()[:32]


def _read_program(path: Path, arguments: tuple[Any, ...], output_tree: Any) -> Any:
    """Return the program at `path`, or None if it is absent, damaged or another user's."""
    try:
        contents = path.read_bytes()
        is_trusted = not hasattr(os, "getuid") or path.stat().st_uid == os.getuid()
        if not is_trusted or sha256(contents[32:]).digest() != contents[:32]:
            return None
        with suppress(OSError):
            os.utime(path)
        input_tree = jax.tree.structure((arguments, {}))
        return serialize_executable.deserialize_and_load(
            contents[32:], input_tree, output_tree, execution_devices=jax.devices()[:1]
        )
    except (OSError, jax.errors.JaxRuntimeError):
        return None


def _write_program(path: Path, program: Any) -> None:
    """Write `program` atomically, and delete the least recently used beyond `MAX_DISK_BYTES`."""
    # A program with a callback or with large constants cannot be serialised.
    with suppress(OSError, ValueError, NotImplementedError, jax.errors.JaxRuntimeError):
        contents = serialize_executable.serialize(program)[0]
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        temporary = path.with_stem(uuid4().hex)
        temporary.write_bytes(sha256(contents).digest() + contents)
        temporary.replace(path)
        total_size = 0
        for file in sorted(path.parent.glob("*.xla"), key=os.path.getmtime, reverse=True):
            if (total_size := total_size + file.stat().st_size) > MAX_DISK_BYTES:
                file.unlink()
