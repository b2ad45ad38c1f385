"""One thread with an event loop, which does the I/O of blocking clients and of all workers."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

# By process, since a fork leaves the thread behind. A child keeps its parent's loop untouched:
# closing it would unregister the parent's sockets.
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def loop() -> asyncio.AbstractEventLoop:
    if found := _loops.get(os.getpid()):
        return found
    fresh = asyncio.new_event_loop()
    found = _loops.setdefault(os.getpid(), fresh)
    if found is fresh:
        threading.Thread(target=fresh.run_forever, name="delayq", daemon=True).start()
    else:
        fresh.close()
    return found


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    future = asyncio.run_coroutine_threadsafe(coroutine, loop())
    try:
        return future.result()
    finally:
        future.cancel()  # after a KeyboardInterrupt
