import os
import socket

import jax
import numpy as np
import pytest

from followspot.analysis.core import jobs
from followspot.analysis.core.data import Exclusion
from followspot.analysis.core.estimate import Estimate
from followspot.analysis.core.jax_setup import prepare_jax
from followspot.analysis.core.jobs import Failure, run_jobs
from followspot.base.errors import UserError

CALLS = []


def counted(seed, progress):
    CALLS.append(seed)
    if seed < 0:
        raise UserError("Negative.")
    return Estimate("x", np.random.default_rng(seed).normal(size=3))


@pytest.fixture
def portable():
    """A local function travels to workers whole, so they need not import this module."""

    def draw(job, progress):
        if job.what == "input":
            raise UserError("Bad input.")
        if job.what == "bug":
            raise KeyError("oops")
        return os.getpid(), np.random.default_rng(int(job.reason)).normal()

    return draw, [Exclusion(what, str(i)) for i, what in enumerate(["", "input", "", "bug", ""])]


def values(outcomes):
    return [each.message if isinstance(each, Failure) else each[1] for each in outcomes]


def test_results_do_not_depend_on_the_workers(portable):
    here, apart = (run_jobs(*portable, workers=count) for count in (1, 2))
    assert values(here) == values(apart)
    assert here[2][1] == np.random.default_rng(2).normal()
    assert here[0][0] == os.getpid() != apart[0][0]
    assert isinstance(apart[1].error(), UserError)
    assert "KeyError" in apart[3].traceback


def test_dask_gives_the_same_results(portable):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        outcomes = run_jobs(*portable, scheduler=cluster.scheduler_address)
    assert values(outcomes) == values(run_jobs(*portable, workers=1))
    assert outcomes[0][0] != os.getpid()


def test_a_scheduler_that_does_not_answer_is_named(portable):
    dask = pytest.importorskip("dask")
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="No Dask scheduler answers"):
            run_jobs(*portable, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")


def test_finished_jobs_are_reused_and_failed_or_damaged_ones_are_not(tmp_path):
    first = run_jobs(counted, [1, -1], workers=1, store=tmp_path)
    (kept,) = tmp_path.iterdir()
    CALLS.clear()
    second = run_jobs(counted, [2, 1, -1], workers=1, store=tmp_path)
    assert CALLS == [2, -1]
    assert np.array_equal(second[1].draws, first[0].draws)
    kept.write_bytes(kept.read_bytes()[:100])
    (tmp_path / "killed.partial.npz").touch()
    CALLS.clear()
    run_jobs(counted, [1, 2], workers=1, store=tmp_path)
    assert CALLS == [1]
    assert len(list(tmp_path.iterdir())) == 2


def test_a_new_version_of_a_library_reuses_nothing(tmp_path, monkeypatch):
    run_jobs(counted, [1], workers=1, store=tmp_path)
    monkeypatch.setattr(jobs, "code_digest", jobs.code_digest.__wrapped__)
    CALLS.clear()
    run_jobs(counted, [1], workers=1, store=tmp_path)
    assert CALLS == []
    installed = jobs.version
    monkeypatch.setattr(jobs, "version", lambda name: "99" if name == "jax" else installed(name))
    run_jobs(counted, [1], workers=1, store=tmp_path)
    assert CALLS == [1]


def test_workers_use_the_cache_folder_set_in_jax_config(tmp_path):
    before = jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))
    try:
        assert run_jobs(lambda *_: prepare_jax(), [1, 2], workers=2) == [tmp_path] * 2
    finally:
        jax.config.update("jax_compilation_cache_dir", before)
