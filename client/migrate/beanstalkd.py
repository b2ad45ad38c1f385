#!/usr/bin/env python3
"""Prints beanstalkd's jobs for `delayq import`, and leaves them there: beanstalkd.py HOST:PORT"""

import base64
import json
import math
import socket
import sys
import time

PAGE = 1000

if len(sys.argv) != 2:
    sys.exit("usage: beanstalkd.py HOST:PORT")
host, _, port = sys.argv[1].rpartition(":")
server = socket.create_connection((host.strip("[]"), int(port))).makefile("rwb")


def reply() -> tuple[list[str], bytes]:
    """The words of the next reply, and the bytes that follow it."""
    server.flush()
    words = server.readline().decode().split()
    has_body = words[0] in ("OK", "FOUND")
    return words, server.read(int(words[-1]) + 2)[:-2] if has_body else b""


def ask(command: str) -> tuple[list[str], bytes]:
    server.write(f"{command}\r\n".encode())
    return reply()


def stats(command: str) -> dict[str, str]:
    lines = (line.partition(": ") for line in ask(command)[1].decode().splitlines()[1:])
    return {name: value.strip('"') for name, _, value in lines}


# There is no listing, but ids count up. One job in a tube of its own shows how far they have come.
ask("use delayq-migration")
status, *made = ask("put 0 3600 1 0\r\n")[0]
if status != "INSERTED":
    sys.exit(f"beanstalkd must take one job for this, and answered {status}")
ask(f"delete {made[0]}")
totals = stats("stats")
states = "ready", "reserved", "delayed", "buried"
count = sum(int(totals[f"current-jobs-{state}"]) for state in states)

# From the top down, since most old ids have gone, and many at a time.
ids: list[int] = []
for top in range(int(made[0]) - 1, 0, -PAGE):
    page = range(top, max(top - PAGE, 0), -1)
    server.write("".join(f"stats-job {job_id}\r\n" for job_id in page).encode())
    ids += [job_id for job_id in page if reply()[1]]
    if len(ids) >= count:
        break

put_at_s = 0
for job_id in reversed(ids):
    job, (words, payload) = stats(f"stats-job {job_id}"), ask(f"peek {job_id}")
    if words[0] == "FOUND":
        # Ages and time-left are rounded down. Ready jobs keep their order, and none may come early.
        put_at_s = max(put_at_s, int(time.time()) - int(job["age"]))
        due_s = math.ceil(time.time()) + int(job["time-left"]) + 1
        line = {
            "queue": job["tube"],
            "id": f"{job_id}",
            "due_ms": (due_s if job["state"] == "delayed" else put_at_s) * 1000,
            "payload_base64": base64.b64encode(payload).decode(),
        }
        print(json.dumps({**line, "state": "dead"} if job["state"] == "buried" else line))
