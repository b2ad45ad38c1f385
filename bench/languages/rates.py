"""The rows of groups/languages.c, from Python: rates.py SERVER SECONDS BYTES

With ASYNC set, it uses asyncio in place of threads.
"""

import asyncio
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import delayq

SERVER, SECONDS, PAYLOAD = sys.argv[1], float(sys.argv[2]), b"x" * int(sys.argv[3])
IS_ASYNC = "ASYNC" in os.environ
CONCURRENCY, DUE_PER_SECOND = 256, 1000
blocking, awaited = delayq.Client(SERVER), delayq.AsyncClient(SERVER)


async def put(lanes: int, size: int, delay: timedelta) -> tuple[int, float]:
    """Each lane waits for its last batch. Returns how many jobs were put, and how fast."""
    began = time.monotonic()

    def on_thread(_: int) -> int:
        count = 0
        while not count or time.monotonic() - began < SECONDS:
            batch = [delayq.commands.put("q", delay, PAYLOAD) for _ in range(size)]
            count += len(blocking.batch(batch))
        return count

    async def in_task() -> int:
        count = 0
        while not count or time.monotonic() - began < SECONDS:
            batch = [delayq.commands.put("q", delay, PAYLOAD) for _ in range(size)]
            count += len(await awaited.batch(batch))
        return count

    if IS_ASYNC:
        total = sum(await asyncio.gather(*(in_task() for _ in range(lanes))))
    else:
        with ThreadPoolExecutor(lanes) as pool:
            total = sum(pool.map(on_thread, range(lanes)))
    return total, total / (time.monotonic() - began)


async def put_rate(lanes: int, size: int) -> float:
    count, per_second = await put(lanes, size, timedelta(hours=2))
    assert blocking.purge("q") == count
    return per_second


async def work(count: int, on_job: Callable[[delayq.Job], object] | None = None) -> float:
    seen: list[None] = []
    stop, began = threading.Event(), time.monotonic()

    def handle(job: delayq.Job) -> None:
        if on_job:
            on_job(job)
        seen.append(None)
        if len(seen) == count:
            worker.cancel() if IS_ASYNC else stop.set()

    async def handle_async(job: delayq.Job) -> None:
        handle(job)

    if IS_ASYNC:
        worker = asyncio.create_task(awaited.work("q", handle_async, concurrency=CONCURRENCY))
        await asyncio.wait([worker])
    else:
        blocking.work("q", handle, concurrency=CONCURRENCY, stop=stop)
    return count / (time.monotonic() - began)


async def main() -> None:
    figures = [await put_rate(1, 1), await put_rate(50, 1), await put_rate(8, 256)]
    figures.append(await work((await put(8, 256, timedelta()))[0]))
    count, first_ms = math.ceil(SECONDS) * DUE_PER_SECOND, int(time.time() + 2) * 1000
    blocking.batch(delayq.commands.put("q", f"@{first_ms + i}ms", PAYLOAD) for i in range(count))
    late_us: list[float] = []
    await work(count, lambda job: late_us.append(time.time_ns() / 1000 - job.due_ms * 1000))
    late_us.sort()
    print("figures", *figures, *(late_us[math.ceil(count * share) - 1] for share in (0.5, 0.99)))


asyncio.run(main())
