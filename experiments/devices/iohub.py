"""ioHub's server process, for one eye tracker."""

import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from ...calibration.window import Window

LAUNCHER = Path(__file__).with_name("iohub_server.py")
ANSWER = 1.0
"""Seconds in which a server that is alive hands over a sample."""


class Hub:
    """``tracker`` takes ioHub's calls. ``mouse`` says that the tracker simulates gaze with it."""

    def __init__(self, window: Window, tracker: str, settings: dict[str, Any], mouse: bool) -> None:
        import psutil
        from psychopy.iohub import client

        def popen(command: list[str], **options: Any) -> subprocess.Popen[bytes]:
            if command[1].endswith("start_iohub_process.py"):
                command = [command[0], "-P", str(LAUNCHER), *command[1:]]
            return subprocess.Popen(command, **options)

        display = {
            "reporting_unit_type": "pix",
            "color_space": "rgb",
            "device_number": window.screen,
        }
        devices = [
            {"Display": display},
            {"Experiment": {}},
            # A calibration listens for its two keys itself, so no keystroke is kept or served.
            {"Mouse" if mouse else "Keyboard": {"stream_events": False}},
            {tracker: settings | {"name": "tracker"}},
        ]
        port = _free_port()
        with patch.object(
            client, "subprocess", SimpleNamespace(**vars(subprocess) | {"Popen": popen})
        ):
            self._connection = client.ioHubConnection(
                {"monitor_devices": devices, "udp_port": port}
            )
        server = psutil.Process(self._connection._server_process.pid)
        self.processes = [server, *server.children()]  # On Windows, a venv's Python starts another.
        self.tracker = self._connection.getDevice("tracker")
        sockets = [end for process in self.processes for end in process.net_connections("udp")]
        if {end.laddr.ip for end in sockets if end.laddr.port == port} != {"127.0.0.1"}:
            self.close()
            raise ConnectionError("this PsychoPy's ioHub cannot be kept off the network")

    def last_sample(self) -> dict[str, Any] | None:
        """ioHub's client would wait for ever for a server that has died."""
        line = self._connection.udp_client.sock
        if self._connection._server_process.poll() is not None:
            return None
        line.settimeout(ANSWER)
        try:
            sample = self.tracker.getLastSample()
        finally:
            line.settimeout(None)
        return self._connection.eventListToDict(sample) if sample else None

    def close(self) -> None:
        """Ask the server to end, and end it if it does not."""
        import psutil

        self._connection.udp_client.sendTo(("STOP_IOHUB_SERVER",))
        for process in psutil.wait_procs(self.processes, timeout=5)[1]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._connection.udp_client.sock.settimeout(ANSWER)
        self._connection.quit()


def _free_port() -> int:
    """ioHub's usual port may be held by a server that an earlier crash left behind."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
