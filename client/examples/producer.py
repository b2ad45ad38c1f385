#!/usr/bin/env python3
"""Put one job: producer.py QUEUE ID WHEN < payload"""

import os
import re
import socket
import sys

if len(sys.argv) != 4:
    sys.exit("usage: producer.py QUEUE ID WHEN < payload")
# A space or a line end in a word would change the command, or start a second one.
if not all(re.fullmatch(r'[^\x00-\x20"]+', word) for word in sys.argv[1:]):
    sys.exit("QUEUE, ID and WHEN must each be one word, without quotes")
queue, job_id, when = sys.argv[1:]
payload = sys.stdin.buffer.read()

host, _, port = os.environ.get("DELAYQ_SERVER", "127.0.0.1:7733").rpartition(":")
with socket.create_connection((host.strip("[]"), int(port)), timeout=10) as daemon:
    # With bytes=, the payload can be anything at all.
    command = f"PUT {queue} id={job_id} bytes={len(payload)} {when}\r\n"
    daemon.sendall(command.encode() + payload + b"\r\n")
    reply = daemon.makefile("rb").readline().decode()

if not reply.endswith("\r\n"):
    sys.exit("no reply: the job may or may not be stored; put it again with the same id")
# EXISTS means that an earlier try got through. A fourth word says how that job has ended.
if not reply.startswith(("OK ", "EXISTS ")):
    sys.exit(reply.strip())
print(reply.strip())
