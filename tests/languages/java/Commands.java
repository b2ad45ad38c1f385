import static delayq.Option.*;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofHours;

import delayq.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;

/** The rest of the commands, batches, futures and hooks, under a test clock. */
final class Commands extends Scenario {
    static void changesAndListings() throws Exception {
        try (TestDaemon daemon = new TestDaemon()) {
            DelayqClient client = daemon.client();
            client.put("q", ofHours(1), "é\"\n\1", id("a"), attempts(3), headers(Map.of()));
            equal("é\"\n\1", new String(client.get("q", "a").get().payload().get(), "UTF-8"));
            client.call(Command.update("q", "a", new byte[] {-1}, clear("attempts")));
            StoredJob job = client.dump("q").findFirst().get();
            equal(List.of((byte) -1, false),
                    List.of(job.payload().get()[0], job.fields().containsKey("max_attempts")));
            client.call(Command.restore("copy", job.due(), X, id("a"), state("dead"), tried(2)));
            equal(1L, client.call(Command.revive("copy")));
            client.cancel("q", "a");
            equal(List.of("cancelled"), client.history("q").map(each -> each.get("event")).toList());

            List<Command<Scheduled>> puts = Collections.nCopies(5000, Command.put("q", ofHours(1), X));
            equal(client.batch(puts).stream().map(Scheduled::id).toList(),
                    client.list("q", limit(999)).map(StoredJob::id).toList());
            equal("3600s,7200s",
                    client.settings("q", backoff(ofHours(1), ofHours(2))).get("backoff"));
            client.call(Command.pause("q"));
            equal(true, client.queues(prefix("q")).findFirst().get().get("paused"));
            client.call(Command.resume("q"));
            equal(List.of(5000L, 0L),
                    client.call(Command.timeline("q", span(ofHours(3)), buckets(2))).get("counts"));
            equal(30_000L, client.call(Command.trends("q")).get("step_ms"));
            client.call(Command.settings("hooks", url("https://example.com/a")));
            equal("up", client.endpoints("hooks").findFirst().get().get("state"));
            fails(RefusedException.class, () -> client.purge("q", prefix("")));
            equal(5000L, client.purge("q"));
            equal(List.of(), client.call(Command.cluster()).get("nodes"));

            List<Object> results = fails(RefusedException.class, () -> client.batch(List.of(
                    Command.purge("q"), Command.purge("*"), Command.purge("copy")))).results();
            equal(List.of(0L, 1L), List.of(results.get(0), results.get(2)));
        }
    }

    static void futuresAndReceipts() throws Exception {
        try (TestDaemon daemon = new TestDaemon()) {
            DelayqClient client = daemon.client();
            CompletableFuture<List<Job>> waiting =
                    client.send(Command.take("q", Duration.ofSeconds(PATIENCE_S)));
            // What is chained to a future may call the client.
            client.send(Command.put("q", ofHours(1), X, group("g")))
                    .thenRun(() -> daemon.advance(ofHours(1))).get();
            Job job = waiting.get().get(0);
            equal(List.of("x", "g", 1), List.of(job.text(), job.group().get(), job.attempt()));
            equal(List.of(true, true), client.batch(List.of(Command.touch(job.receipt()),
                    Command.fail(job.receipt(), JobFailure.retryAfter(ofHours(1), "later")))));
            daemon.advance(ofHours(1));
            String receipt = client.call(Command.take("q", ZERO)).get(0).receipt();
            equal(List.of(true, false),
                    client.batch(List.of(Command.ack(receipt), Command.touch(receipt))));
            equal(RefusedException.class, fails(ExecutionException.class,
                    client.send(Command.purge("*"))::get).getCause().getClass());
        }
    }

    static void hooksAndTimeouts() throws Exception {
        BlockingQueue<Object> seen = new LinkedBlockingQueue<>();
        try (DelayqClient client = DelayqClient.builder()
                .onPut((queue, headers) -> headers.put("Q", queue))
                .onHandle((job, handler) -> {
                    seen.add(job.headers());
                    handler.handle(job);
                })
                .build()) {
            ask("QUEUE hooked backoff=1h");
            client.put("hooked", ZERO, X, id("slow"), headers(Map.of("A", "b")));
            client.put("hooked", ZERO, X, id("next"));
            client.subscribe("hooked", Runnable::run, 1, ofHours(1), Duration.ofMillis(300), job -> {
                Thread.sleep(job.id().equals("slow") ? 100_000 : 1);
                throw new IllegalStateException("outer", new ArithmeticException("inner"));
            });
            equal(List.of(Map.of("A", "b", "Q", "hooked"), Map.of("Q", "hooked")),
                    List.of(next(seen), next(seen)));
            contains(ask("GET hooked slow"), "\"last_error\":\"timed out after 300 ms\"");
            askUntil("GET hooked next", "outer, from java.lang.ArithmeticException: inner");
        }
    }
}
