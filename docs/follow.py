"""Follow a tutorial in the current folder, as its reader would: python docs/follow.py PAGE

Python blocks and ``followspot`` commands run in order, unless a block starts with ``# not run``.
A TOML block that starts with ``# NAME`` is saved under that name. A mistake's message is printed
as the command prints it, since some tutorials make one on purpose.
"""

import re
import shlex
import sys
from pathlib import Path

from followspot import UserError
from followspot.app.cli import cli


def follow(page):
    namespace = {"__name__": "tutorial"}
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    for language, code in blocks:
        if code.startswith("# not run"):
            continue
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "toml":
            Path(code.splitlines()[0].removeprefix("# ")).write_text(code, encoding="utf-8")
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                command(*shlex.split(line, comments=True))


def command(program, *arguments):
    assert program == "followspot", program
    try:
        status = cli(list(arguments), standalone_mode=False)
    except UserError as error:
        print(f"followspot: {error}")
    else:
        assert not status, arguments


if __name__ == "__main__":
    follow(Path(sys.argv[1]))
