#!/usr/bin/env python3
"""Work on a queue's jobs as they fall due: worker.py QUEUE"""

import os
import re
import socket
import stat
import sys


def work(job_id: str, payload: bytes) -> None:
    """Your work goes here. A job can come twice, so make it safe to repeat."""
    sys.stdout.buffer.write(job_id.encode() + b" " + payload + b"\n")
    sys.stdout.buffer.flush()


# Remove this check along with the printing above.
if stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode):
    sys.exit("stdout is a pipe, which loses the jobs that are not read; use: delayq sub QUEUE")

if len(sys.argv) != 2 or not re.fullmatch(r"[^\x00-\x20]+", sys.argv[1]):
    sys.exit("usage: worker.py QUEUE")

host, _, port = os.environ.get("DELAYQ_SERVER", "127.0.0.1:7733").rpartition(":")
with socket.create_connection((host.strip("[]"), int(port))) as daemon:
    frames = daemon.makefile("rb")
    # The lease must outlast the work, or the job is delivered again.
    daemon.sendall(f"SUB {sys.argv[1]} lease=5m\r\n".encode())
    while (line := frames.readline()).endswith(b"\r\n"):
        if line.startswith(b"ERR "):
            sys.exit(line.decode().strip())
        if not line.startswith(b"JOB "):
            continue  # the reply to SUB, ACK or NACK
        _job, tag, _queue, job_id, _due_ms, _attempt, size = line.split()
        payload = frames.read(int(size))
        if frames.read(2) != b"\r\n":
            break  # cut off: never work on part of a payload
        try:
            work(job_id.decode(), payload)
        except Exception as error:
            print(f"job {job_id.decode()} failed: {error!r}", file=sys.stderr)
            daemon.sendall(b"NACK %s\r\n" % tag)
        else:
            daemon.sendall(b"ACK %s\r\n" % tag)  # only now, so that a crash loses nothing
sys.exit("the daemon closed the connection")
