import static delayq.PutOption.id;
import static java.time.Duration.ZERO;

import delayq.*;
import java.time.Duration;
import java.util.concurrent.*;

/** The daemon dies, or falls silent. */
final class Outages extends Scenario {
    record Started(String id, CountDownLatch finish) {}

    static void restart() throws Exception {
        BlockingQueue<Started> started = new LinkedBlockingQueue<>();
        ExecutorService pool = Executors.newSingleThreadExecutor();
        try (DelayqClient client = DelayqClient.connect();
                DelayqClient hasty = DelayqClient.connect(SERVER, Duration.ofMillis(100))) {
            client.put("q", ZERO, X, id("a"));
            client.put("q", ZERO, X, id("b"));
            client.subscribe("q", pool, 2, job -> {
                CountDownLatch finish = new CountDownLatch(1);
                started.add(new Started(job.id(), finish));
                await(finish);
            });
            Started old = next(started);
            askUntil("STATS q", "\"leased\":2,");

            request("kill");
            contains(fails(NotSentException.class, DelayqClient::connect).getMessage(), SERVER);
            // A call that is made before the client has seen the end is lost with the connection.
            fails(DelayqException.class, () -> hasty.cancel("q", "none"));
            fails(NotSentException.class, () -> hasty.cancel("q", "none"));
            CompletableFuture<Scheduled> patient = Pipeline.putAside(client, "meanwhile", "c");
            request("start");
            equal(Scheduled.Outcome.CREATED, patient.get().outcome());

            // Both jobs are back, under tags that the old connection used too. The old handler's
            // answer must not end one of them, and the old copy of b must not start.
            askUntil("STATS q", "\"leased\":2,");
            old.finish().countDown();
            for (String name : new String[] {"a", "b"}) {
                Started again = next(started);
                equal(name, again.id());
                contains(ask("GET q " + name), "\"state\":\"leased\"");
                again.finish().countDown();
                askUntil("GET q " + name, "NOT_FOUND");
            }
        }
        pool.shutdown();
    }

    static void silentSubscriptionIsReplaced() throws Exception {
        BlockingQueue<Job> jobs = new LinkedBlockingQueue<>();
        try (Relay relay = new Relay();
                DelayqClient client =
                        DelayqClient.connect(relay.address(), Duration.ofMillis(500))) {
            client.subscribe("quiet", Runnable::run, 1, Duration.ofMillis(300), jobs::add);
            relay.holdReplies();
            long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_S);
            while (relay.connectionsMade() < 3 && System.nanoTime() < deadline) {
                Thread.sleep(5);
            }
            relay.passReplies();
            check(relay.connectionsMade() >= 3, "the silence went unnoticed");
            ask("PUT quiet 0 hello");
            equal("hello", next(jobs).text());
        }
    }

    static void closeWhileUnreachable() throws Exception {
        Relay relay = new Relay();
        try (DelayqClient client = DelayqClient.connect(relay.address())) {
            client.subscribe("away", Runnable::run, 1, job -> {});
            relay.close();
            askUntil("STATS away", "\"subscribers\":0,");
        }
    }
}
