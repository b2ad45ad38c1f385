"""A throwaway daemon whose clock stands still until a test moves it."""

import json
import os
import re
import subprocess
import threading
from datetime import datetime

from . import _words
from ._client import Client
from ._results import instant
from .commands import Command
from .options import Duration


class Daemon:
    """Starts `delayqd --test-clock` on a free port. Use it in `with`, or call `close`."""

    def __init__(self, program: str = "delayqd") -> None:
        self._process = subprocess.Popen(
            [program, "--test-clock", "--stop-grace", "0s", "--listen", "127.0.0.1:0"],
            stderr=subprocess.PIPE,
            text=True,
            env={name: value for name, value in os.environ.items() if "DELAYQD_" not in name},
        )
        assert self._process.stderr
        log = ""
        while not (found := re.search(r"listening on (127\.0\.0\.1:\d+)", log)):
            log += (line := self._process.stderr.readline())
            if not line:
                self._process.communicate()
                raise RuntimeError(f"{program} did not start: {log}")
        self._draining = threading.Thread(target=self._process.communicate, daemon=True)
        self._draining.start()
        self.address = found[1]
        self.client = Client(self.address, token="")

    def advance(self, duration: Duration) -> datetime:
        """Moves the clock on, and returns the new time once all that fell due is ready."""
        [reply] = self.client.batch([Command("ADVANCE", _words.when(duration), bytes.decode, {})])
        return instant(json.loads(reply.removeprefix("OK "))["now"])

    def close(self) -> None:
        self.client.close()
        self._process.terminate()
        self._draining.join()

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
