"""The driver on Client or, with a third argument, on AsyncClient. See ../drivers.h."""

import asyncio
import os
import sys
import threading
import time
from datetime import timedelta

import delayq

GATE = sys.argv[2]
IS_ASYNC = len(sys.argv) > 3
OUTCOMES = {
    ValueError: "invalid", delayq.NotSentError: "not-sent", delayq.OutcomeUnknownError: "unknown"
}


def say(line):
    sys.stdout.write(line + "\n")
    sys.stdout.flush()


def handle(job):
    say(f"start x{job.id.encode().hex()} {job.attempt} x{job.payload.hex()}")
    while job.payload in ([b"block"] if IS_ASYNC else [b"block", b"hold"]):
        if os.path.exists(GATE):
            break
        time.sleep(0.005)
    if error := {
        b"fail": OSError("no\r\nQUIT"),
        b"retry": delayq.RetryAfter(timedelta(hours=1)),
        b"snooze": delayq.Snooze(timedelta(hours=1)),
        b"give-up": delayq.GiveUp("never"),
    }.get(job.payload):
        raise error


async def handle_async(job):
    handle(job)
    while job.payload == b"hold" and not os.path.exists(GATE):
        await asyncio.sleep(0.005)


async def call(client, verb, words):
    values = [None if word == "-" else bytes.fromhex(word[1:]) for word in words]
    queue, id, *rest = [each and each.decode(errors="replace") for each in values]
    queue, id = queue or "", "" if id == b"" else id
    try:
        if verb == "put":
            result = client.put(queue, timedelta(), values[2], id=id, group=rest[1])
        else:
            result = client.cancel(queue, id)
        if IS_ASYNC:
            await result
        return "ok"
    except delayq.RefusedError as error:
        return f"refused {error.code}"
    except tuple(OUTCOMES) as error:
        return OUTCOMES[type(error)]


async def main():
    kind = delayq.AsyncClient if IS_ASYNC else delayq.Client
    client, stop = kind(timeout=timedelta(milliseconds=int(sys.argv[1]))), threading.Event()
    while line := await asyncio.to_thread(sys.stdin.readline):
        verb, *words = line.split()
        if verb == "work":
            given = {"concurrency": int(words[1]), "lease": timedelta(milliseconds=int(words[2]))}
            worker = asyncio.create_task(
                client.work(words[0], handle_async, **given) if IS_ASYNC
                else asyncio.to_thread(client.work, words[0], handle, stop=stop, **given)
            )
        elif verb == "stop":
            worker.cancel() if IS_ASYNC else stop.set()
            await asyncio.wait([worker])
            assert worker.cancelled() or not worker.exception(), worker.exception()
            say("stopped")
        else:
            say(f"{verb} {await call(client, verb, words)}")


asyncio.run(main())
