"""A script that starts ioHub's server where no other machine can reach it.

ioHub binds every network interface, has no setting for that, and obeys whoever writes to it.
"""

import runpy
import sys
from typing import Any

if __name__ == "__main__":
    from psychopy.iohub import start_iohub_process  # This sets up gevent, so it comes first.
    from psychopy.iohub.server import udpServer

    bind = udpServer.__init__

    def bind_to_loopback(self: Any, server: Any, address: str) -> None:
        bind(self, server, f"127.0.0.1:{address.rpartition(':')[2]}")

    udpServer.__init__ = bind_to_loopback
    sys.argv.pop(0)  # What is left is ioHub's own script, and its arguments.
    runpy.run_path(start_iohub_process.__file__, run_name="__main__")
