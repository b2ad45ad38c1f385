import static delayq.PutOption.id;
import static java.time.Duration.ZERO;

import delayq.*;
import java.time.Duration;
import java.util.Set;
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
            CountDownLatch submitted = new CountDownLatch(3);
            Executor counting = task -> {
                pool.execute(task);
                submitted.countDown();
            };
            client.subscribe("q", counting, 2, job -> {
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

            // Both jobs are back. The running handler answers for a, and b starts only once.
            await(submitted);
            old.finish().countDown();
            Started second = next(started);
            equal("b", second.id());
            askUntil("GET q a", "NOT_FOUND");
            contains(ask("GET q b"), "\"state\":\"leased\"");
            second.finish().countDown();
            askUntil("GET q b", "NOT_FOUND");
            check(started.isEmpty(), "a job was started twice");
        }
        pool.shutdown();
    }

    static void replacedJobIsAnotherFiring() throws Exception {
        BlockingQueue<String> started = new LinkedBlockingQueue<>();
        CountDownLatch finish = new CountDownLatch(1);
        ExecutorService pool = Executors.newCachedThreadPool();
        try (Relay relay = new Relay();
                DelayqClient client = DelayqClient.connect(relay.address())) {
            for (String name : new String[] {"same", "replaced", "moved"}) {
                ask("PUT again id=" + name + " @1 old");
            }
            client.subscribe("again", pool, 9, job -> {
                started.add(job.id() + " " + job.text());
                job.payload()[0] = 0;
                await(finish);
            });
            for (int i = 0; i < 3; i++) {
                next(started);
            }
            ask("PAUSE again");
            ask("PUT again id=replaced if-exists=replace @1 new");
            ask("MOVE again moved @2");
            relay.cut();
            askUntil("GET again same", "\"state\":\"ready\"");
            ask("RESUME again");
            equal(Set.of("replaced new", "moved old"), Set.of(next(started), next(started)));
            finish.countDown();
            askUntil("STATS again", "\"ready\":0,\"leased\":0,");
            check(started.isEmpty(), "a running job was started again: " + started);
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
