"""What is particular to the Python client. The scenarios have what all clients share."""

import asyncio
import contextlib
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

import delayq
from delayq import commands

HOUR, SECOND, NOW = timedelta(hours=1), timedelta(seconds=1), timedelta()
FAR = datetime(2100, 1, 1, microsecond=1, tzinfo=timezone(timedelta(hours=8)))


@pytest.fixture
def client(delayqd):
    return delayqd.client


def test_a_job_is_put_changed_and_cancelled(client):
    assert client.put("q", FAR, {"é": 1}, id="a", group=None, attempts=3).outcome == "created"
    job = client.get("q", "a")
    assert (job.due, job.payload, job.fields["max_attempts"]) == (FAR, b'{"\\u00e9":1}', 3)
    assert client.put("q", HOUR, id="a").outcome == "exists"
    assert client.update("q", "a", b"\xff", attempts=None, headers={"A": '"'}).outcome == "updated"
    job = client.get("q", "a")
    assert (job.payload, job.fields["headers"]) == (b"\xff", {"A": '"'})
    assert "max_attempts" not in job.fields
    assert client.move("q", "a", -HOUR).due < datetime.now(timezone.utc)
    assert client.put("q", "1.5 hours", id="a", if_exists="replace").outcome == "replaced"
    assert client.cancel("q", "a") and not client.cancel("q", "a")
    assert client.get("q", "a") is client.move("q", "a", NOW) is client.update("q", "a", "") is None
    assert [event.event for event in client.history("q")] == ["cancelled", "replaced", "moved"]


def test_a_number_names_a_job_and_is_no_timeout(client):
    assert client.put("q", HOUR, id=42).id == "42" and client.cancel("q", 42)
    with pytest.raises(TypeError, match="timedelta"):
        delayq.Client(timeout=5)


def test_a_bad_put_stores_nothing(client):
    for error, when, options in [
        (ValueError, datetime(2100, 1, 1), {}),
        (ValueError, HOUR, {"until": datetime(2100, 1, 1)}),
        (TypeError, 30, {}),
        (ValueError, "1h\r\nPING", {}),
        (ValueError, HOUR, {"headers": {"A": "\r\nPING"}}),
        (ValueError, HOUR, {"backoff": ["1s", "\n"]}),
        (TypeError, HOUR, {"a\nPING": 1}),
        (ValueError, HOUR, {"url": "x" * 40000}),
        (delayq.RefusedError, "2100-01-01T09:00", {}),
    ]:
        with pytest.raises(error):
            client.put("q", when, "x", **options)
    assert client.stats()["put"] == 0


def test_queues_are_listed_steered_and_copied(delayqd, client):
    ids = [job.id for job in client.batch(commands.put("q", HOUR, n) for n in range(5000))]
    assert [job.id for job in client.list("q", limit=999)] == ids
    assert client.settings("q", backoff=[HOUR, "2 h"], rate="5/s")["backoff"] == "3600s,2 h"
    assert client.settings("q", rate=None)["rate"] is None
    client.pause("q")
    assert [(each["name"], each["paused"]) for each in client.queues()] == [("q", True)]
    client.resume("q")
    assert client.timeline("q", span=3 * HOUR, buckets=2)["counts"] == [5000, 0]
    assert client.trends("q")["step_ms"] == 30_000
    client.settings("hooks", url="https://example.com/a")
    assert [each["state"] for each in client.endpoints("hooks")] == ["up"]
    job = next(client.dump("q"))
    client.restore("copy", job.due, job.payload, id=job.id, state="dead", tried=2)
    assert client.revive("copy") == 1
    with pytest.raises(delayq.RefusedError):
        client.purge("q", group=None)
    assert client.purge("q", dry_run=True) == client.purge("q") == 5000
    assert client.cluster()["nodes"] == []


def test_each_use_of_a_put_with_no_id_makes_a_job(client):
    twice = [commands.put("q", HOUR, id=None)] * 2
    client.batch(twice), client.batch(twice)
    assert client.stats()["waiting"] == 4


def test_a_failed_batch_has_every_result(client):
    with pytest.raises(delayq.RefusedError) as raised:
        client.batch(commands.put("q", when) for when in ("1h", "5M", "2h"))
    kinds = [type(each) for each in raised.value.results]
    assert kinds == [delayq.Scheduled, delayq.RefusedError, delayq.Scheduled]
    assert raised.value.code == "syntax"


def test_taken_jobs_are_answered_by_receipt(delayqd, client):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.take, "q", wait=timedelta(seconds=20))
        client.put("q", HOUR, b"\xff", group="g")
        delayqd.advance(HOUR)
        [job] = waiting.result()
    assert (job.payload, job.group, job.attempt) == (b"\xff", "g", 1)
    assert client.touch(job.receipt) and client.release(job.receipt)
    assert client.nack(client.take("q")[0].receipt, HOUR, "later")
    delayqd.advance(HOUR)
    [job] = client.take("q")
    assert job.attempt == 2 and client.ack(job.receipt) and not client.touch(job.receipt)


def test_threads_share_a_connection_and_a_fork_gets_its_own(client):
    def put_all(name):
        ids = [f"{name}{n}" for n in range(5)]
        return [client.put("q", HOUR, id=id).id for id in ids] == ids

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(put_all, "abcdefgh"))
    assert client.stats()["connections"] == 1
    if not (child := os.fork()):
        os._exit(0 if put_all("child") and client.stats()["connections"] == 2 else 1)
    assert put_all("parent") and os.waitpid(child, 0)[1] == 0
    assert client.stats("q")["waiting"] == 50


def test_hooks_carry_headers_and_a_stuck_handler_is_replaced(client):
    seen, stop, free = [], threading.Event(), threading.Event()

    def handle(job):
        seen.append(job)
        free.wait() if job.id == "stuck" else stop.set()

    @contextlib.contextmanager
    def around(job):
        seen.append(job.headers)
        yield

    hooked = delayq.Client(on_put=lambda queue, headers: headers.update(Q=queue), on_handle=around)
    hooked.batch([commands.put("q", NOW, id="stuck"), commands.put("q", NOW, headers={"A": "b"})])
    hooked.work("q", handle, timeout=SECOND, stop=stop)
    free.set()
    assert (seen[0], seen[1].timed_out, seen[2]) == ({"Q": "q"}, True, {"A": "b", "Q": "q"})
    assert client.get("q", "stuck").last_error == "timed out after 1 s"


def test_giving_up_keeps_the_cause_and_a_plain_function_is_done_under_asyncio(client):
    def handle(job):
        if job.id == "given":
            raise delayq.GiveUp(OSError("gone"))
        if job.id == "chained":
            raise delayq.GiveUp("no user") from KeyError(7)
        workers[0].cancel()

    async def main():
        workers.append(asyncio.create_task(delayq.AsyncClient().work("q", handle)))
        await asyncio.wait(workers)

    workers = []
    client.batch(commands.put("q", NOW, id=id) for id in ("given", "chained", "done"))
    asyncio.run(main())
    assert [(job.state, job.last_error) for job in client.list("q")] == [
        ("dead", "OSError: gone"), ("dead", "no user, from KeyError: 7")
    ]


def test_a_handlers_forked_child_ends_at_sigterm(client):
    def handle(job):
        if not (child := os.fork()):
            signal.raise_signal(signal.SIGTERM)
            os._exit(0)
        statuses.append(os.waitpid(child, 0)[1])
        signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)

    statuses = []
    client.put("q", NOW)
    client.work("q", handle)
    assert statuses == [signal.SIGTERM] and client.stats()["acked"] == 1


def test_a_worker_that_is_refused_says_why(client):
    with pytest.raises(delayq.RefusedError, match="prefetch"):
        client.work("q", print, concurrency=0)
    with pytest.raises(TypeError):
        client.work("q", asyncio.sleep)


def test_asyncio_handlers_are_cancelled_by_a_timeout_or_a_second_cancel(client):
    awaited = delayq.AsyncClient()

    async def main():
        started, ended = asyncio.Queue(), asyncio.Queue()

        async def handle(job):
            started.put_nowait(job.id)
            if job.id == "unreadable":
                raise delayq.RetryAfter("soon") from None
            try:
                await asyncio.Future()
            finally:
                ended.put_nowait(job.id)

        await awaited.batch(commands.put("q", NOW, id=id) for id in ("unreadable", "slow"))
        worker = asyncio.create_task(awaited.work("q", handle, timeout=SECOND))
        assert await ended.get() == "slow"
        worker.cancel()
        await asyncio.wait([worker])

        await awaited.put("other", NOW, id="cut")
        worker = asyncio.create_task(awaited.work("other", handle))
        while await started.get() != "cut":
            pass
        worker.cancel()
        assert not (await asyncio.wait([worker], timeout=0.05))[0]
        worker.cancel()
        assert await ended.get() == "cut"

    async def errors():
        return {job.id: job.last_error async for job in awaited.list("q")}

    asyncio.run(main())
    found = asyncio.run(errors())
    assert found["slow"] == "timed out after 1 s" and "'soon'" in found["unreadable"]
