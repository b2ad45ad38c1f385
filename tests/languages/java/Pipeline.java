import static delayq.PutOption.id;
import static java.time.Duration.ofHours;

import delayq.*;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/** The shared connection, while its replies are held back or lost. */
final class Pipeline extends Scenario {
    static final Executor NEW_THREAD = task -> new Thread(task).start();

    static CompletableFuture<Scheduled> putAside(DelayqClient client, String queue, String name) {
        return CompletableFuture.supplyAsync(
                () -> client.put(queue, ofHours(1), X, id(name)), NEW_THREAD);
    }

    static void threadsShareOneConnection() throws Exception {
        try (Relay relay = new Relay();
                DelayqClient client = DelayqClient.connect(relay.address())) {
            relay.holdReplies();
            List<CompletableFuture<Scheduled>> puts = new ArrayList<>();
            for (int i = 0; i < 64; i++) {
                puts.add(putAside(client, "shared", "job" + i));
            }
            askUntil("STATS shared", "\"waiting\":64,");
            relay.passReplies();
            for (int i = 0; i < 64; i++) {
                equal("job" + i, puts.get(i).get().id());
            }
            equal(1, relay.connectionsMade());
        }
    }

    static void lostReplyIsUnknown() throws Exception {
        try (Relay relay = new Relay();
                DelayqClient client = DelayqClient.connect(relay.address())) {
            relay.holdReplies();
            CompletableFuture<Scheduled> put = putAside(client, "lost", "a");
            askUntil("STATS lost", "\"waiting\":1,");
            relay.cut();
            relay.passReplies();
            equal(OutcomeUnknownException.class,
                    fails(ExecutionException.class, put::get).getCause().getClass());
            equal("next", client.put("other", ofHours(1), X, id("next")).id());
            contains(ask("STATS lost"), "\"waiting\":1,");
        }
    }

    static void silenceTimesOut() throws Exception {
        try (Relay relay = new Relay();
                DelayqClient client =
                        DelayqClient.connect(relay.address(), Duration.ofMillis(200))) {
            relay.holdReplies();
            Exception unknown =
                    fails(OutcomeUnknownException.class, () -> client.put("silent", ofHours(1), X));
            contains(unknown.getMessage(), "no reply in 200 ms");
        }
    }

    static void interruptSparesOtherCalls() throws Exception {
        try (Relay relay = new Relay();
                DelayqClient client = DelayqClient.connect(relay.address())) {
            Thread.currentThread().interrupt();
            fails(NotSentException.class, () -> client.put("cut", ofHours(1), X, id("never")));
            check(Thread.interrupted(), "the interrupt was swallowed");

            relay.holdReplies();
            Thread caller =
                    new Thread(() -> fails(OutcomeUnknownException.class,
                            () -> client.put("cut", ofHours(1), X, id("a"))));
            caller.start();
            askUntil("GET cut a", "OK");
            caller.interrupt();
            caller.join();
            relay.passReplies();
            equal("b", client.put("cut", ofHours(1), X, id("b")).id());
            equal("NOT_FOUND", ask("GET cut never"));
            equal(1, relay.connectionsMade());
        }
    }

    static void closeWaitsForReplies() throws Exception {
        try (Relay relay = new Relay()) {
            DelayqClient client = DelayqClient.connect(relay.address());
            relay.holdReplies();
            CompletableFuture<Scheduled> put = putAside(client, "owed", "a");
            askUntil("GET owed a", "OK");
            Thread closer = new Thread(client::close);
            closer.start();
            while (closer.isAlive() && closer.getState() != Thread.State.WAITING) {
                TimeUnit.MILLISECONDS.sleep(1);
            }
            relay.passReplies();
            equal("a", put.get().id());
            closer.join();
            fails(IllegalStateException.class, () -> client.cancel("owed", "a"));
            fails(IllegalStateException.class,
                    () -> client.subscribe("q", NEW_THREAD, 1, job -> {}));
            client.close();
        }
    }
}
