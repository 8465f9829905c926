"""The package as a whole: what its folders may import, and what reaches the wheel."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import followspot

ROOT = Path(__file__).parents[1]
SOURCE = ("app", "base", "calibration", "stimuli", "experiments", "analysis")


def test_folders_import_only_from_those_above():
    linter = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    run = subprocess.run(linter, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0 and " kept, 0 broken" in run.stdout, run.stdout


def test_the_wheel_holds_every_source_file(tmp_path):
    copy = shutil.copytree(ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "build"))
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, copy]
    subprocess.run(build, check=True, capture_output=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = [*ROOT.glob("*.py*"), *(path for name in SOURCE for path in (ROOT / name).rglob("*.*"))]
    source = {f"followspot/{p.relative_to(ROOT).as_posix()}" for p in files if p.suffix != ".pyc"}
    assert source - packed == set()
    assert not any(name.startswith("followspot/tests") for name in packed)


def test_help_loads_nothing_heavy():
    code = "import sys, followspot.app.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"jax", "psychopy", "numpy", "pydantic"}.isdisjoint(loaded)


def test_every_public_name_loads_and_is_documented():
    reference = (ROOT / "docs/python.md").read_text()
    for name in followspot.__all__:
        assert getattr(followspot, name).__doc__, name
        assert f"`{name}`" in reference, name
