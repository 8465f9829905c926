"""The package as a whole: what its folders may import, and what reaches the wheel."""

import shutil
import subprocess
import sys
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import followspot

ROOT = Path(__file__).parents[1]
SOURCE = ("app", "base", "calibration", "stimuli", "experiments", "analysis")


def test_folders_import_only_from_those_above():
    linter = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    run = subprocess.run(linter, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0 and " kept, 0 broken" in run.stdout, run.stdout


def test_no_files_import_each_other():
    """Imports inside functions and under TYPE_CHECKING count, and so do those of a lazy stub."""
    graph = grimp.build_graph("followspot", cache_dir=None)
    source = {m for m in graph.modules if m.partition(".")[2].startswith(SOURCE)}
    imports = {m: graph.find_modules_directly_imported_by(m) & source for m in source}
    for module in source:
        if (ROOT.joinpath(*module.split(".")[1:]) / "__init__.pyi").exists():
            imports[module] |= graph.find_children(module)
    assert len(list(TopologicalSorter(imports).static_order())) == len(source) > 100


def test_the_wheel_holds_every_source_file(tmp_path):
    copy = shutil.copytree(ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "build"))
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, copy]
    subprocess.run(build, check=True, capture_output=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = [
        *ROOT.glob("__*.py*"),
        *(path for name in SOURCE for path in (ROOT / name).rglob("*.*")),
    ]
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
