"""Damaged files under a memory cap: each must give a result, or an error of one line.

python benchmarks/fuzz_readers.py [CPU_SECONDS] [SEED]

Inputs that do neither are kept in the folder that the last line names. Linux and macOS only.
"""

import gzip
import io
import re
import resource
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import savemat

import followspot
from followspot.analysis.readers.decisions import read_decisions
from followspot.base.errors import UserError

CAP = 3 * 2**30
CELLS = (
    *(
        "",
        " ",
        "0",
        "-1",
        "2",
        "-999",
        "1e308",
        "-1e-320",
        "1e18",
        "inf",
        "nan",
        "None",
        "TRUE",
        "x",
    ),
    *(
        "1,5",
        '"',
        "[",
        "[]",
        "[1, 2]",
        "[[1, 2], [3]]",
        "{0}",
        "é",
        "\n",
        "\t",
        ";",
        "#",
        "9" * 400,
    ),
    *("level", "response", "correct", "side", "n", "session", "ID", "trial", "time", "participant"),
)
OPTIONS = (
    *({}, {}, {}, {"frame_rate": 60}, {"alternatives": 3}, {"answers": "1,2"}),
    *({"log_levels": True}, {"participant_from": "file"}, {"condition_from": "file"}),
)


def samples(rng):
    level = rng.choice([-4.0, -2, -1, 1, 2, 4], 40)
    right = level + rng.normal(size=40) > 0
    target = rng.normal(size=(2, 60)).cumsum(axis=1).round(2)
    response = np.roll(target, 5, axis=1) + rng.normal(size=target.shape).round(2)
    clock = (np.arange(60) / 60).round(2)
    who = {"participant": np.repeat(["a", "b"], 20), "session": 1, "condition": "c"}
    frames = {"time": np.tile(clock, 2), "target_x": target.ravel(), "response_x": response.ravel()}
    lists = {
        "time": [clock.tolist()] * 2,
        "target_x": target.tolist(),
        "response_x": response.tolist(),
    }
    tables = [
        {"level": level, "response": right + 1, **who},
        {"level": abs(level), "side": level > 0, "response": right, "pedestal": 2},
        {"level": abs(level), "correct": right == (level > 0), "ID": "k"},
        {"level": [1, 2, 4], "n_correct": [5, 8, 10], "n": 10},
        {"offset": level, "key.keys": np.where(right, "f", "j"), "width": rng.choice(2, 40)},
        {"strength": level / 10, "choice": right * 1, "rt": 0.5, "confidence": 1 + right},
        frames | {"trial": np.repeat([1, 2], 60)},
        dict(zip(("t", "dot_x", "mouse_x"), frames.values(), strict=True)),
        lists,
        dict(zip(("m.time", "blob.x", "mouse.x"), lists.values(), strict=True)) | {"expName": "e"},
    ]
    return [*map(pd.DataFrame, tables)], {"target": target, "response": response, "sigma": [1, 2]}


def spoilt_text(table, rng):
    cells = re.split(r"([,\n])", table.head(rng.choice([1, 3, 200, 200, 200])).to_csv(index=False))
    for _ in range(rng.choice([0, 1, 2, 5, 30])):
        place = rng.integers(len(cells) if rng.random() < 0.8 else min(len(cells), 12))
        cells[place] = rng.choice(CELLS)
    return "".join(cells).encode(rng.choice(["utf-8", "utf-8", "utf-16", "cp1252"]))


def spoilt_column(table, rng):
    table = table.astype(object)
    for _ in range(rng.integers(1, 3)):
        name = rng.choice([*table, *table, *CELLS[-10:]])
        values = rng.choice(rng.choice(CELLS, rng.integers(1, 4)), len(table))
        table[name] = np.where(
            rng.random(len(table)) < rng.choice([0.1, 1]), values, table.get(name, "")
        )
    return table


def spoilt_bytes(content, rng):
    content = np.frombuffer(content, np.uint8).copy()
    content[rng.integers(len(content), size=3)] = rng.integers(256, size=3)
    return content[: rng.integers(len(content)) if rng.random() < 0.3 else None].tobytes()


def spoilt_mat(variables, rng):
    odd = (0, -1.0, np.nan, "text", [], [1, 2, 3], np.ones((2, 2, 2, 2)), {"a": [[1], "b"]}, 1j)
    odd += (np.array([[1, 2], "x"], object), np.full((2, 60), np.nan), np.ones((2, 60, 2)))
    names = [*variables, "time", "ifi", "frameRate", "subject", "condition", "target_y", "shown_x"]
    changes = {rng.choice(names): odd[rng.integers(len(odd))] for _ in range(rng.integers(1, 3))}
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        savemat(file, {"s": variables | changes} if rng.random() < 0.3 else variables | changes)
    return file.getvalue()


def make(rng):
    tables, variables = samples(rng)
    table, kind = tables[rng.integers(len(tables))], rng.random()
    if kind < 0.35:
        return "a.csv", spoilt_text(table, rng)
    if kind < 0.7:
        return "a.csv", spoilt_column(table, rng).to_csv(index=False).encode()
    if kind < 0.75:
        return "a.csv.gz", spoilt_bytes(gzip.compress(spoilt_text(table, rng)), rng)
    if kind < 0.85:
        spoilt_column(table, rng).to_excel(book := io.BytesIO(), index=False)
        return "a.xlsx", spoilt_bytes(book.getvalue(), rng) if kind < 0.8 else book.getvalue()
    return "a.mat", spoilt_mat(variables, rng)


def main(seconds=180, seed=0):
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    rng, folder, outcomes = np.random.default_rng(seed), Path(tempfile.mkdtemp()), Counter()
    while time.process_time() < seconds:
        name, content = make(rng)
        (path := folder / name).write_bytes(content)
        options = OPTIONS[rng.integers(len(OPTIONS))]
        try:
            read_decisions(path) if b"strength" in content else followspot.read(path, **options)
            outcome = "read"
        except UserError as error:
            outcome = "refused in several lines" if "\n" in str(error) else "refused"
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            outcome = f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}"
            if outcome not in outcomes:
                print(outcome, str(error)[:150], options, f"{outcomes.total()}-{name}", flush=True)
        if outcome not in ("read", "refused", *outcomes):
            shutil.copy(path, folder / f"{outcomes.total()}-{name}")
        outcomes[outcome] += 1
    print(dict(outcomes), folder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
