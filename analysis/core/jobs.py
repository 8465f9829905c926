"""Many independent jobs, in local processes or on a Dask cluster, each done only once."""

import functools
import traceback
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import joblib

from ...base.errors import UserError
from ...base.progress import Count, Progress, silent
from .store import load_result, save_result
from .wording import counted

Job = TypeVar("Job")
Result = TypeVar("Result")
Call = tuple[Callable[[Any, Progress], Any], int, Any]
"""A function, a job's place in the list, and the job."""

STORE = ".followspot-fits"
"""The folder, inside a command's output folder, that keeps its finished jobs."""
LIBRARIES = ("arviz-stats", "jax", "jaxlib", "numpy", "numpyro", "pandas", "psignifit", "scipy")
"""Those whose versions can change a result."""
MOST_WORKERS = 4
"""The default's ceiling: a fit can take 2 GB, and it runs threads of its own."""


@dataclass(frozen=True)
class Failure:
    """A job that raised. ``traceback`` is empty if the fault lay in the input."""

    message: str
    traceback: str = ""

    def error(self) -> Exception:
        """The exception to raise where this failure must stop everything."""
        return RuntimeError(self.traceback) if self.traceback else UserError(self.message)


def run_jobs(
    function: Callable[[Job, Progress], Result],
    jobs: Sequence[Job],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    store: Path | None = None,
    progress: Progress = silent,
    label: str = "fit",
) -> list[Result | Failure]:
    """``function(job, progress)`` for each job in order, or a ``Failure`` where it raised.

    Each job carries its own seed, so results do not depend on where or in what order jobs run.

    Args:
        workers: Local processes; by default one per core, up to four. One means this process.
        scheduler: The address of a Dask scheduler, to use its workers instead.
        store: A folder that keeps each result as soon as it is finished. A job found there,
            run by the same code and libraries on the same input, is not run again.
    """
    if workers is not None and workers < 1:
        raise UserError(f"--workers must be at least 1, not {workers}.")
    names = (joblib.hash((code_digest(), function, job), "sha1") for job in jobs)
    paths = [store / f"{name}.npz" for name in names] if store else []
    results: dict[int, Result | Failure] = {}
    for index, path in enumerate(paths):
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):  # Absent or damaged.
            results[index] = load_result(path)
    if results:
        progress(f"Reusing {len(results)} of {len(jobs)} from an earlier run")
    tasks = [(function, index, job) for index, job in enumerate(jobs) if index not in results]
    processes = min(len(tasks), workers or min(joblib.cpu_count(), MOST_WORKERS))
    if tasks and len(jobs) > 1:
        progress(Count(f"Starting {counted(len(tasks), label)}", 0, len(tasks)))
    if tasks and scheduler:
        finished = _on_cluster(tasks, scheduler)
    elif processes > 1:
        finished = _in_processes(tasks, processes)
    else:
        finished = (_attempt(task, progress if len(jobs) == 1 else silent) for task in tasks)
    for done, (index, result) in enumerate(finished, 1):
        results[index] = result
        if paths and not isinstance(result, Failure):
            save_result(result, paths[index])
        if len(jobs) > 1:
            progress(Count(f"Finished {label} {len(results)} of {len(jobs)}", done, len(tasks)))
    for draft in store.glob("*.partial.npz") if store else ():  # Left by a run that was killed.
        draft.unlink(missing_ok=True)
    return [results[index] for index in range(len(jobs))]


def _attempt(task: Call, progress: Progress = silent) -> tuple[int, Any]:
    function, index, job = task
    try:
        return index, function(job, progress)
    except (UserError, OSError) as error:
        return index, Failure(str(error))
    except Exception as error:
        return index, Failure(f"{type(error).__name__}: {error}", traceback.format_exc())


def _in_processes(tasks: Sequence[Call], count: int) -> Iterator[tuple[int, Any]]:
    import jax
    from jax.experimental.compilation_cache.compilation_cache import set_cache_dir

    parallel = joblib.Parallel(
        count,
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=set_cache_dir,  # Workers do not inherit jax.config.
        initargs=(jax.config.values["jax_compilation_cache_dir"],),
    )
    try:
        with warnings.catch_warnings():
            # joblib takes the loading of JAX for a leak, and replaces the worker between two jobs.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield from parallel(joblib.delayed(_attempt)(task) for task in tasks)
    except BrokenExecutor as error:
        raise UserError(
            "A worker process was killed, probably for lack of memory. Run the command again "
            "with fewer --workers."
        ) from error


def _on_cluster(tasks: Sequence[Call], scheduler: str) -> Iterator[tuple[int, Any]]:
    try:
        import distributed
    except ImportError as error:
        raise UserError("--scheduler needs Dask: pip install distributed") from error
    security = distributed.Security()  # From Dask's configuration.
    encrypted = scheduler.startswith("tls://")
    tls = security.get_tls_config_for_role("client")
    if encrypted and not (tls["ca_file"] and tls["cert"]):
        raise UserError(
            f"{scheduler} needs your certificate: set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, "
            "__CLIENT__CERT and __CLIENT__KEY, as the manual's cluster recipe does."
        )
    if security.require_encryption and not encrypted:
        raise UserError("Dask is set to require encryption: give --scheduler tls://HOST:PORT.")
    try:
        client = distributed.Client(scheduler, security=security, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {scheduler} ({error}). Give the address that "
            "`dask scheduler` printed, with a certificate that it trusts, or leave --scheduler out."
        ) from error
    with client:
        # A partial hides the job from Dask, which would rebuild each dataclass in an argument.
        futures = [client.submit(functools.partial(_attempt, task), pure=False) for task in tasks]
        indices = {future: task[1] for future, task in zip(futures, tasks, strict=True)}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except distributed.KilledWorker:
                yield indices[future], Failure("It killed its workers; give them more memory.")


@functools.cache
def code_digest() -> str:
    """Names the analysis code and its libraries, so that an update never reuses what is stored."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    return joblib.hash((sources, [version(name) for name in LIBRARIES]), "sha1")
