"""The manual's cluster recipe, run on this machine's loopback address."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from followspot.analysis.core.jobs import run_jobs
from followspot.base.errors import UserError

pytest.importorskip("distributed")
dask = pytest.importorskip("dask")

MANUAL = Path(__file__).parents[3] / "docs/pilot.md"
STAND_INS = """
hostname() { echo 127.0.0.1; }
srun() { exec "$@" --host 127.0.0.1; }
followspot() { "$PYTHON" -c "$CLIENT" "$4" && read -r; }
"""
CLIENT = """
import sys
from followspot.analysis.core.jobs import run_jobs
print(run_jobs(lambda job, _: 2 * job, [1, 2], scheduler=sys.argv[1]), flush=True)
"""
TLS = "distributed.comm.tls"


def test_the_recipe_serves_its_owner_and_nobody_else(tmp_path):
    psutil = pytest.importorskip("psutil")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    recipe = re.search(r"```sh\n(#!/bin/bash\n#SBATCH.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHON": sys.executable, "CLIENT": CLIENT}
    command = ["bash", "-c", STAND_INS + recipe.replace("8786", str(port))]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, text=True, **pipes) as job:
        assert job.stdout.readline() == "[2, 4]\n"
        (keys,) = tmp_path.iterdir()
        assert keys.stat().st_mode & 0o077 == 0
        started = psutil.Process(job.pid).children(recursive=True)
        listening = [c for p in started for c in p.net_connections() if c.status == "LISTEN"]
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}

        other = tmp_path / "other.pem"
        make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=dask"
        other.write_bytes(
            subprocess.check_output([*make.split(), "-keyout", "-"], stderr=subprocess.DEVNULL)
        )
        stranger = {f"{TLS}.ca-file": str(keys / "cert"), f"{TLS}.client.cert": str(other)}
        for scheme, settings in (("tcp", {}), ("tls", stranger)):
            quick = settings | {"distributed.comm.timeouts.connect": "1s"}
            with dask.config.set(quick), pytest.raises(UserError, match="No Dask scheduler"):
                run_jobs(max, [1], scheduler=f"{scheme}://127.0.0.1:{port}")
    assert not keys.exists()


def test_settings_that_do_not_suit_the_address_are_named(monkeypatch):
    monkeypatch.setattr("distributed.Client", None)  # Nothing is tried.
    with pytest.raises(UserError, match="needs your certificate"):
        run_jobs(max, [1], scheduler="tls://127.0.0.1:1")
    strict = dask.config.set({"distributed.comm.require-encryption": True})
    with strict, pytest.raises(UserError, match="tls://HOST"):
        run_jobs(max, [1], scheduler="tcp://127.0.0.1:1")
