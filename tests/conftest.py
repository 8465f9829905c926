"""Fixtures for every folder: the public sample data, a virtual screen, the command line."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import hypothesis
import pytest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None)
hypothesis.settings.load_profile("seeded")

SAMPLES = Path(os.environ.get("FOLLOWSPOT_SAMPLES", Path(__file__).parents[2] / "shared"))


def require(present, reason):
    """Skip without a prerequisite, except in CI, where everything must run."""
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def samples():
    """The folder of public recordings (data/) and independent reference values (reference/)."""
    require((SAMPLES / "data").is_dir(), "no sample data: set FOLLOWSPOT_SAMPLES")
    return SAMPLES


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    require(path, "Chromium is not installed")
    return path


@pytest.fixture(scope="session")
def firefox():
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    require(path, "Firefox is not installed")
    return path


@pytest.fixture(scope="session")
def display():
    """The name of a fresh 1920x1080 virtual screen, for DISPLAY."""
    require(shutil.which("Xvfb"), "Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1920x1080x24", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()


@pytest.fixture(scope="session")
def followspot_cli():
    """Run the command in a new process, with extra environment variables as keywords."""

    def run(*arguments, timeout=300, **environment):
        return subprocess.run(
            [sys.executable, "-m", "followspot", *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=timeout,
            env=os.environ | environment,
        )

    return run


@pytest.fixture(scope="session")
def eyetracker_plugins():
    """Where scripts/test puts PsychoPy's plugins for Tobii and Gazepoint."""
    folder = Path(sys.prefix, "eyetrackers")
    require(folder.is_dir(), "the eye trackers' plugins are not installed: run scripts/test")
    return folder
