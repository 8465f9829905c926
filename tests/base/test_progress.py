import re
import time

import pytest

from followspot.analysis.core.estimate import Estimate
from followspot.analysis.core.jobs import run_jobs
from followspot.base.progress import Count, Forecast, terminal_progress


@pytest.mark.parametrize(
    ("each", "words"), [(4, "about 36 s left"), (60, "about 9 min left"), (800, "about 2.0 h left")]
)
def test_the_time_left_follows_the_pace_and_runs_down(each, words):
    now = 0
    forecast = Forecast(lambda: now)
    now = 1000  # What came before the count does not slow its pace.
    forecast.note(Count("", 0, 12))
    assert str(forecast) == ""
    now += 3 * each
    forecast.note(Count("", 3, 12))
    assert str(forecast) == words
    now += 9 * each - 5
    assert str(forecast) == "about 5 s left"
    now += 60
    assert str(forecast) == ""


def draw(job, progress):
    return Estimate("x", job)


def test_reused_jobs_are_not_counted_as_quick_ones(tmp_path):
    steps = []
    run_jobs(draw, [1, 2], workers=1, store=tmp_path)
    run_jobs(draw, [1, 2, 3, 4], workers=1, store=tmp_path, progress=steps.append)
    assert steps[1:] == ["Starting 2 fits", "Finished fit 3 of 4", "Finished fit 4 of 4"]
    assert [(step.done, step.total) for step in steps[1:]] == [(0, 2), (1, 2), (2, 2)]


@pytest.mark.parametrize("terminal", [True, False])
def test_a_terminal_gets_a_bar_and_a_log_gets_lines(terminal, monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("FORCE_COLOR", "1" if terminal else "")
    with terminal_progress() as progress:
        progress(Count("Earlier work", 1, 1))
        progress(Count("Starting", 0, 1000))
        time.sleep(0.01)
        progress(Count("Finished [red]fit 1", 1, 1000))
    shown = capsys.readouterr().err
    assert re.search(r"Finished \[red\]fit 1.*about \d+ \w+ left", shown)
    assert ("━" in shown) == ("\x1b" in shown) == terminal
