#!/usr/bin/env python3
"""Put one job: producer.py QUEUE ID WHEN < payload"""

import sys

import delayq

queue, job_id, when = sys.argv[1:]
job = delayq.Client().put(queue, when, sys.stdin.buffer.read(), id=job_id)
print(job.outcome, job.id, job.due.isoformat())
