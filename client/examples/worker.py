#!/usr/bin/env python3
"""Work on a queue's jobs as they fall due, until SIGTERM or Ctrl-C: worker.py QUEUE"""

import sys

import delayq


def work(job: delayq.Job) -> None:
    """Your work goes here. A job can come twice, so make it safe to repeat."""
    print(job.id, job.text, flush=True)


delayq.Client().work(sys.argv[1], work)
