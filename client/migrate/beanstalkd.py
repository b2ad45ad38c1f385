#!/usr/bin/env python3
"""Prints beanstalkd's jobs for `delayq import`, and leaves them there: beanstalkd.py HOST:PORT"""

import base64
import json
import math
import socket
import sys
import time

if len(sys.argv) != 2:
    sys.exit("usage: beanstalkd.py HOST:PORT")
host, _, port = sys.argv[1].rpartition(":")
server = socket.create_connection((host.strip("[]"), int(port))).makefile("rwb")


def ask(command: str) -> tuple[list[str], bytes]:
    """The words of the reply, and the bytes that follow it."""
    server.write(f"{command}\r\n".encode())
    server.flush()
    words = server.readline().decode().split()
    has_body = words[0] in ("OK", "FOUND")
    return words, server.read(int(words[-1]) + 2)[:-2] if has_body else b""


def stats(command: str) -> dict[str, str]:
    lines = (line.partition(": ") for line in ask(command)[1].decode().splitlines()[1:])
    return {name: value.strip('"') for name, _, value in lines}


# There is no listing, but ids count up. One job in a tube of its own shows how far they have come.
ask("use delayq-migration")
job_id = int(ask("put 0 3600 1 0\r\n")[0][1])
ask(f"delete {job_id}")
totals = stats("stats")
states = "ready", "reserved", "delayed", "buried"
left = sum(int(totals[f"current-jobs-{state}"]) for state in states)

while left and (job_id := job_id - 1):
    if job := stats(f"stats-job {job_id}"):
        left -= 1
        # time-left is rounded down, and no job may come early.
        wait_s = int(job["time-left"]) + 1 if job["state"] == "delayed" else -int(job["age"])
        line = {
            "queue": job["tube"],
            "id": f"{job_id}",
            "due_ms": math.ceil(time.time() + wait_s) * 1000,
            "payload_base64": base64.b64encode(ask(f"peek {job_id}")[1]).decode(),
        }
        print(json.dumps({**line, "state": "dead"} if job["state"] == "buried" else line))
