"""The examples of the manual run as written, page by page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIALS = sorted((ROOT / "docs/tutorials").glob("*.md"))
NUMBER = r"(\d+(?:\.\d+)?)"


def examples(page):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [
        compile(block, page.name, "exec") for block in blocks if not block.startswith("# not run")
    ]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for example in examples(page):
        exec(example, namespace)
    assert capsys.readouterr().out or any(tmp_path.iterdir()), "the examples show nothing"


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_a_tutorial_gives_what_it_shows(page, tmp_path, display):
    """Its words must be exact. A sampler's numbers differ a little between machines."""
    done = subprocess.run(
        [sys.executable, "-X", "utf8", ROOT / "docs/follow.py", page],
        cwd=tmp_path,
        env=os.environ | {"DISPLAY": display, "FOLLOWSPOT_RIGS": str(tmp_path / "rigs")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    text, printed = page.read_text(), " ".join(done.stdout.split())
    quoted = re.findall(r"^```text\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert quoted
    for quote in quoted:
        parts = re.split(NUMBER, " ".join(quote.split()))
        found = re.search(NUMBER.join(map(re.escape, parts[::2])), printed)
        assert found, f"{quote}\nis not in\n{done.stdout}"
        shown = [float(number) for number in parts[1::2]]
        assert [float(number) for number in found.groups()] == pytest.approx(shown, rel=0.15)
    for message in re.findall(r"^followspot: .*", done.stdout, re.MULTILINE):
        assert any(message.endswith(" ".join(quote.split())) for quote in quoted), message
    for picture in re.findall(r'\]\(\S+ "(.+)"\)', text):
        assert (tmp_path / picture).exists()


@pytest.mark.parametrize("page", [*PAGES, *TUTORIALS], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)# ]+)", page.read_text()):
        assert (page.parent / target).exists(), target
