import static delayq.PutOption.id;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofHours;

import delayq.*;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.*;

/** Subscriptions: deliveries, answers, leases and closing. */
final class Handlers extends Scenario {
    static void payloadsArriveWhole() throws Exception {
        byte[] big = new byte[1 << 20];
        new Random(1).nextBytes(big);
        BlockingQueue<Job> jobs = new LinkedBlockingQueue<>();
        ExecutorService pool = Executors.newSingleThreadExecutor(task -> new Thread(task, "mine"));
        try (DelayqClient client = DelayqClient.connect()) {
            client.subscribe("whole.*", pool, 4, job -> {
                equal("mine", Thread.currentThread().getName());
                jobs.add(job);
            });
            for (byte[] payload : new byte[][] {{}, "\r\nOK\r\n\0".getBytes("UTF-8"), big}) {
                Scheduled put = client.put("whole.é", Duration.ofMillis(20), payload);
                Job job = next(jobs);
                equal(List.of("whole.é", put.id(), put.due(), 1),
                        List.of(job.queue(), job.id(), job.due(), job.attempt()));
                check(Arrays.equals(payload, job.payload()), "the payload changed");
                askUntil("GET whole.é " + put.id(), "NOT_FOUND");
            }
        }
        pool.shutdown();
    }

    static void failuresAreReported() throws Exception {
        ask("QUEUE fail backoff=1h");
        try (DelayqClient client = DelayqClient.connect()) {
            client.subscribe("fail", Runnable::run, 1, job -> {
                switch (job.id()) {
                    case "odd" -> throw new IllegalStateException(
                            "a\"\\\r\nPURGE fail\n" + "😀".repeat(3000));
                    case "dead" -> throw JobFailure.permanent("hopeless");
                    default -> throw job.attempt() == 1
                            ? JobFailure.retryAfter(Duration.ofMillis(1), "soon")
                            : JobFailure.retryAfter(ofHours(1), "attempt " + job.attempt());
                }
            });
            for (String name : new String[] {"odd", "dead", "twice"}) {
                client.put("fail", ZERO, X, id(name));
            }
            askUntil("GET fail odd", "java.lang.IllegalStateException: a\\\"\\\\  PURGE fail 😀");
            contains(askUntil("GET fail dead", "hopeless"), "\"state\":\"dead\"");
            askUntil("GET fail twice", "\"last_error\":\"attempt 2\"");
        }
    }

    /** One job runs and 1,999 wait, more than one line can name. No thread is free to renew. */
    static void handlerOutlastsItsLease() throws Exception {
        Duration lease = Duration.ofSeconds(2);
        int count = 2000;
        CountDownLatch done = new CountDownLatch(count);
        try (DelayqClient client = DelayqClient.connect(); java.net.Socket raw = dial()) {
            raw.getOutputStream().write("PUT slow 0 x\r\n".repeat(count).getBytes("UTF-8"));
            askUntil("STATS slow", "\"ready\":" + count + ",");
            client.subscribe("slow", Runnable::run, count, lease, job -> {
                equal(1, job.attempt());
                if (done.getCount() == count) {
                    Thread.sleep(lease.toMillis() * 3 / 2);
                }
                done.countDown();
            });
            await(done);
        }
        String stats = ask("STATS");
        contains(stats, "\"delivered\":" + count + ",");
        contains(stats, "\"acked\":" + count + ",");
    }

    static void closeReleasesAndWaits() throws Exception {
        CountDownLatch started = new CountDownLatch(1);
        CountDownLatch finish = new CountDownLatch(1);
        ExecutorService pool = Executors.newSingleThreadExecutor();
        DelayqClient client = DelayqClient.connect();
        for (String name : new String[] {"a", "b", "c"}) {
            client.put("close", ZERO, X, id(name));
        }
        client.subscribe("close", pool, 3, job -> {
            equal("a", job.id());
            started.countDown();
            await(finish);
            client.put("follow-up", ofHours(1), X, id("d"));
        });
        await(started);
        askUntil("STATS close", "\"leased\":3,");
        Thread closer = new Thread(client::close);
        closer.start();
        contains(askUntil("GET close c", "\"state\":\"ready\""), "\"attempts\":0,");
        contains(ask("GET close a"), "\"state\":\"leased\"");
        check(closer.isAlive(), "close did not wait for the handler");
        finish.countDown();
        closer.join();
        equal("NOT_FOUND", ask("GET close a"));
        contains(ask("GET follow-up d"), "OK");
        pool.shutdown();
    }

    static void handlerClosesTheClient() throws Exception {
        DelayqClient client = DelayqClient.connect();
        client.put("self", ZERO, X, id("a"));
        client.put("self", ZERO, X, id("b"));
        client.subscribe("self", Runnable::run, 2, job -> client.close());
        askUntil("GET self a", "NOT_FOUND");
        contains(askUntil("GET self b", "\"state\":\"ready\""), "\"attempts\":0,");
    }

    static void cancelAndMoveSayLate() throws Exception {
        BlockingQueue<Object> results = new LinkedBlockingQueue<>();
        try (DelayqClient client = DelayqClient.connect()) {
            client.subscribe("late", Runnable::run, 1, job -> results.add(job.id().equals("a")
                    ? client.cancel("late", "a")
                    : client.move("late", "b", ofHours(1)).orElseThrow().late()));
            client.put("late", ZERO, X, id("a"));
            client.put("late", ZERO, X, id("b"));
            equal(Cancellation.LATE, next(results));
            equal(true, next(results));
        }
    }

    static void executorRefuses() throws Exception {
        Semaphore refusals = new Semaphore(3);
        Executor reluctant = task -> {
            if (refusals.tryAcquire()) {
                throw new RejectedExecutionException();
            }
            task.run();
        };
        BlockingQueue<String> seen = new LinkedBlockingQueue<>();
        try (DelayqClient client = DelayqClient.connect()) {
            client.put("full", ZERO, X, id("a"));
            client.put("full", ZERO, X, id("b"));
            client.subscribe("full", reluctant, 2, job -> seen.add(job.id() + job.attempt()));
            equal("a1", next(seen));
            equal("b1", next(seen));

            ExecutorService gone = Executors.newSingleThreadExecutor();
            gone.shutdown();
            client.subscribe("gone", gone, 1, job -> {});
            client.put("gone", ZERO, X, id("a"));
            askUntil("STATS gone", "\"subscribers\":0,");
            contains(askUntil("GET gone a", "\"state\":\"ready\""), "\"attempts\":0,");
        }
    }
}
