package delayq;

import delayq.Scheduled.Ending;
import delayq.Scheduled.Outcome;
import delayq.Wire.Reply;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Executor;

/**
 * A client of a daemon or a cluster. It is thread-safe, and meant to be shared: calls from many
 * threads are pipelined on one connection, and so share the daemon's disk syncs.
 *
 * <p>A call returns once its change is on disk. It throws {@link IllegalArgumentException} for a
 * bad queue name or id, before anything is sent, and otherwise a {@link DelayqException}. If the
 * daemon has gone, a call waits for it to come back, up to the timeout.
 */
public final class DelayqClient implements AutoCloseable {
    private static final String SERVER_DEFAULT = "127.0.0.1:7733";
    private static final Duration TIMEOUT_DEFAULT = Duration.ofSeconds(10);
    private static final Duration LEASE_DEFAULT = Duration.ofSeconds(30);

    private final Server server;
    private final Commands commands;

    // Guarded by the list.
    private final List<Subscription> subscriptions = new ArrayList<>();
    private boolean closing;

    private DelayqClient(Server server) {
        this.server = server;
        commands = new Commands(server);
    }

    /**
     * {@return a client of the daemon that DELAYQ_SERVER names, or else of 127.0.0.1:7733} It uses
     * {@link Credentials#fromEnvironment}.
     */
    public static DelayqClient connect() {
        String server = System.getenv().getOrDefault("DELAYQ_SERVER", "");
        return connect(
                server.isEmpty() ? SERVER_DEFAULT : server,
                TIMEOUT_DEFAULT,
                Credentials.fromEnvironment());
    }

    /**
     * {@return a client with a timeout of 10 seconds}
     *
     * @param server the daemon, as {@code HOST:PORT}
     */
    public static DelayqClient connect(String server) {
        return connect(server, TIMEOUT_DEFAULT);
    }

    /**
     * {@return a client that shows no token}
     *
     * @param server the daemon, as {@code HOST:PORT}
     * @param timeout how long a call waits for a connection, and then for its reply
     */
    public static DelayqClient connect(String server, Duration timeout) {
        return connect(server, timeout, Credentials.NONE);
    }

    /**
     * {@return a connected client}
     *
     * @param server {@code HOST:PORT} or {@code tls://HOST:PORT}; for a cluster, several of those
     *     with commas between
     * @param timeout how long a call waits for a connection, and then for its reply
     * @param credentials the token to show, and the certificates to trust
     * @throws NotSentException if the daemon cannot be reached now, or its certificate is wrong
     * @throws RefusedException if it does not know the token
     */
    public static DelayqClient connect(String server, Duration timeout, Credentials credentials) {
        return new DelayqClient(new Server(server, timeout, credentials));
    }

    /**
     * Stores a job that falls due after a delay, whatever the wall clock does meanwhile.
     *
     * @param queue the queue, which need not exist yet
     * @param delay counted from when the daemon reads the command; zero or less is at once
     * @param payload any bytes
     * @param options such as {@link PutOption#id}
     * @return the job's id and due time, and whether the id was taken
     */
    public Scheduled put(String queue, Duration delay, byte[] payload, PutOption... options) {
        return put(queue, Words.delay(delay), payload, options);
    }

    /**
     * Stores a job that falls due when the daemon's wall clock shows a time.
     *
     * @param queue the queue, which need not exist yet
     * @param due a time that has passed is due at once
     * @param payload any bytes
     * @param options such as {@link PutOption#id}
     * @return the job's id and due time, and whether the id was taken
     */
    public Scheduled put(String queue, Instant due, byte[] payload, PutOption... options) {
        return put(queue, Words.time(due), payload, options);
    }

    /**
     * Removes a job.
     *
     * @param queue the job's queue
     * @param id its id
     * @return whether that was in time to keep it from being delivered
     */
    public Cancellation cancel(String queue, String id) {
        Reply reply = commands.call(Wire.command("CANCEL " + job(queue, id)));
        if (reply.status() == Reply.Status.NOT_FOUND) {
            return Cancellation.NOT_FOUND;
        }
        return reply.words().contains("late") ? Cancellation.LATE : Cancellation.IN_TIME;
    }

    /**
     * Gives a job a new delay and fresh attempts.
     *
     * @param queue the job's queue
     * @param id its id
     * @param delay counted from now
     * @return the new due time, or nothing if there is no such job
     */
    public Optional<Scheduled> move(String queue, String id, Duration delay) {
        return move(queue, id, Words.delay(delay));
    }

    /**
     * Gives a job a new time and fresh attempts.
     *
     * @param queue the job's queue
     * @param id its id
     * @param due the new time
     * @return the new due time, or nothing if there is no such job
     */
    public Optional<Scheduled> move(String queue, String id, Instant due) {
        return move(queue, id, Words.time(due));
    }

    /**
     * Runs a handler for each job of a queue that falls due, under a lease of 30 seconds.
     *
     * @param queue a queue, or {@code prefix*} for all whose names start so
     * @param executor where the handler runs; the client never shuts it down
     * @param prefetch the most jobs to hold at once, usually the executor's number of threads
     * @param handler the work
     * @return the subscription, which closing the client closes too
     */
    public Subscription subscribe(
            String queue, Executor executor, int prefetch, JobHandler handler) {
        return subscribe(queue, executor, prefetch, LEASE_DEFAULT, handler);
    }

    /**
     * Runs a handler for each job of a queue that falls due.
     *
     * @param queue a queue, or {@code prefix*} for all whose names start so
     * @param executor where the handler runs; the client never shuts it down
     * @param prefetch the most jobs to hold at once, usually the executor's number of threads
     * @param lease how long this process may freeze before its jobs go to another; it is renewed,
     *     so it does not limit the handler
     * @param handler the work
     * @return the subscription, which closing the client closes too
     */
    public Subscription subscribe(
            String queue, Executor executor, int prefetch, Duration lease, JobHandler handler) {
        Dispatcher dispatcher =
                new Dispatcher(
                        Objects.requireNonNull(executor, "executor"),
                        Objects.requireNonNull(handler, "handler"));
        synchronized (subscriptions) {
            if (closing) {
                throw Commands.closedClient();
            }
            subscriptions.removeIf(Subscription::hasEnded);
            try {
                Subscription added = new Subscription(server, queue, prefetch, lease, dispatcher);
                subscriptions.add(added);
                return added;
            } catch (DelayqException failure) {
                dispatcher.stop();
                throw failure;
            }
        }
    }

    /**
     * Closes every subscription, as {@link Subscription#close} does, and then waits for the replies
     * to calls in flight. Handlers that are still running can use the client until they end.
     */
    @Override
    public void close() {
        List<Subscription> open;
        synchronized (subscriptions) {
            closing = true;
            open = List.copyOf(subscriptions);
        }
        open.forEach(Subscription::stop);
        if (!Dispatcher.inHandler()) {
            open.forEach(Subscription::close);
        }
        if (open.stream().allMatch(Subscription::hasEnded)) {
            commands.close();
        } else {
            new Thread(this::close, "delayq-closer").start();
        }
    }

    private Scheduled put(String queue, String when, byte[] payload, PutOption[] options) {
        StringBuilder line = new StringBuilder("PUT ").append(Words.queue(queue));
        for (PutOption option : options) {
            line.append(' ').append(option.words());
        }
        line.append(" bytes=").append(payload.length).append(' ').append(when);
        return scheduled(commands.call(Wire.command(line.toString(), payload)), Outcome.CREATED);
    }

    private Optional<Scheduled> move(String queue, String id, String when) {
        Reply reply = commands.call(Wire.command("MOVE " + job(queue, id) + " " + when));
        return reply.status() == Reply.Status.NOT_FOUND
                ? Optional.empty()
                : Optional.of(scheduled(reply, Outcome.MOVED));
    }

    private static String job(String queue, String id) {
        return Words.queue(queue) + " " + Words.id(id);
    }

    /** Reads "id due [replaced] [late]" or "id due [ending]". */
    private static Scheduled scheduled(Reply reply, Outcome plain) {
        List<String> words = reply.words();
        try {
            Instant due = Instant.ofEpochMilli(Long.parseLong(words.get(1)));
            List<String> flags = words.subList(2, words.size());
            Outcome done = flags.contains("replaced") ? Outcome.REPLACED : plain;
            Outcome outcome = reply.status() == Reply.Status.EXISTS ? Outcome.EXISTS : done;
            Optional<Ending> ended = flags.isEmpty() ? Optional.empty() : ending(flags);
            return new Scheduled(words.get(0), due, outcome, flags.contains("late"), ended);
        } catch (IndexOutOfBoundsException | NumberFormatException malformed) {
            throw new OutcomeUnknownException("the reply has no id and due time", malformed);
        }
    }

    private static Optional<Ending> ending(List<String> flags) {
        for (Ending ending : Ending.values()) {
            if (flags.stream().anyMatch(ending.name()::equalsIgnoreCase)) {
                return Optional.of(ending);
            }
        }
        return Optional.empty();
    }
}
