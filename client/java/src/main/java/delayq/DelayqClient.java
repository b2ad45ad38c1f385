package delayq;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;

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
    private static final int FUTURES_MAX = 65_536;

    private final Server server;
    private final Channel channel;
    private final PutHook onPut; // either may be null
    private final HandleHook onHandle;
    private final boolean connectsNow;
    private final Semaphore futures = new Semaphore(FUTURES_MAX);

    // Guarded by the list.
    private final List<Subscription> subscriptions = new ArrayList<>();
    private boolean closing;

    /** Makes a client that connects when first needed. What is not set comes from DELAYQ_*. */
    public static final class Builder {
        private String server = System.getenv().getOrDefault("DELAYQ_SERVER", "");
        private Duration timeout = TIMEOUT_DEFAULT;
        private Credentials credentials;
        private PutHook onPut;
        private HandleHook onHandle;

        private Builder() {}

        /**
         * {@return this, with the daemon or the nodes to use}
         *
         * @param server HOST:PORT, tls://HOST:PORT or unix:PATH; or several, with commas between
         */
        public Builder server(String server) {
            this.server = server;
            return this;
        }

        /**
         * {@return this, with another timeout than 10 seconds}
         *
         * @param timeout how long a call waits for a connection, and then for its reply
         */
        public Builder timeout(Duration timeout) {
            this.timeout = timeout;
            return this;
        }

        /**
         * {@return this, with a token or certificates}
         *
         * @param credentials the token to show, and the certificates to trust
         */
        public Builder credentials(Credentials credentials) {
            this.credentials = Objects.requireNonNull(credentials, "credentials");
            return this;
        }

        /**
         * {@return this, with a hook for each job that is put}
         *
         * @param hook the hook
         */
        public Builder onPut(PutHook hook) {
            onPut = hook;
            return this;
        }

        /**
         * {@return this, with a hook around each handler}
         *
         * @param hook the hook
         */
        public Builder onHandle(HandleHook hook) {
            onHandle = hook;
            return this;
        }

        /** {@return the client, whether or not the daemon is up} */
        public DelayqClient build() {
            return new DelayqClient(this, false);
        }
    }

    private DelayqClient(Builder from, boolean connectsNow) {
        server = new Server(
                from.server.isEmpty() ? SERVER_DEFAULT : from.server, from.timeout,
                from.credentials == null ? Credentials.fromEnvironment() : from.credentials);
        channel = new Channel(server, connectsNow ? server.dial() : null);
        onPut = from.onPut;
        onHandle = from.onHandle;
        this.connectsNow = connectsNow;
    }

    /** {@return a builder of a client that starts while the daemon is down} */
    public static Builder builder() {
        return new Builder();
    }

    /**
     * {@return a client of the daemon that DELAYQ_SERVER names, or else of 127.0.0.1:7733} It uses
     * {@link Credentials#fromEnvironment}.
     */
    public static DelayqClient connect() {
        return new DelayqClient(builder(), true);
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
        return new DelayqClient(
                builder().server(server).timeout(timeout).credentials(credentials), true);
    }

    /**
     * {@return the result of any command}
     *
     * @param <T> its result
     * @param command from {@link Command}
     */
    public <T> T call(Command<T> command) {
        return batch(List.of(command)).get(0);
    }

    /**
     * Sends many commands at once, in order. If any fails, see {@link DelayqException#results}.
     *
     * @param <T> their result
     * @param commands any number
     * @return the result of each
     */
    public <T> List<T> batch(List<? extends Command<? extends T>> commands) {
        return this.<T>prepare(commands).run();
    }

    /**
     * {@return the future result of a command} It blocks only while 65,536 are under way.
     *
     * @param <T> its result
     * @param command from {@link Command}
     */
    public <T> CompletableFuture<T> send(Command<T> command) {
        Batch<T> batch = prepare(List.of(command));
        futures.acquireUninterruptibly();
        batch.done.whenComplete((result, failure) -> futures.release());
        batch.sendNext();
        // On another thread, so that what is chained to it can block.
        CompletableFuture<T> future =
                batch.done.thenApplyAsync(done -> batch.results().get(0), Threads.CALLBACKS);
        future.whenComplete(
                (result, failure) -> {
                    if (future.isCancelled()) {
                        batch.cancel();
                    }
                });
        return future;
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
        return call(Command.put(queue, delay, payload, options));
    }

    /**
     * {@return the same, for text such as JSON}
     *
     * @param queue the queue
     * @param delay zero or less is at once
     * @param payload the job's content
     * @param options any that the command takes
     */
    public Scheduled put(String queue, Duration delay, String payload, PutOption... options) {
        return put(queue, delay, payload.getBytes(UTF_8), options);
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
        return call(Command.put(queue, due, payload, options));
    }

    /**
     * {@return the same, for text such as JSON}
     *
     * @param queue the queue
     * @param due one that has passed is due at once
     * @param payload the job's content
     * @param options any that the command takes
     */
    public Scheduled put(String queue, Instant due, String payload, PutOption... options) {
        return put(queue, due, payload.getBytes(UTF_8), options);
    }

    /**
     * Removes a job.
     *
     * @param queue the job's queue
     * @param id its id
     * @return whether that was in time to keep it from being delivered
     */
    public Cancellation cancel(String queue, String id) {
        return call(Command.cancel(queue, id));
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
        return call(Command.move(queue, id, delay));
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
        return call(Command.move(queue, id, due));
    }

    /**
     * {@return a job with its payload, or nothing if there is no such job}
     *
     * @param queue the queue
     * @param id the job's id
     */
    public Optional<StoredJob> get(String queue, String id) {
        return call(Command.get(queue, id));
    }

    /**
     * {@return a queue's jobs, soonest first, fetched a page at a time}
     *
     * @param queue the queue
     * @param options any that the command takes
     */
    public Stream<StoredJob> list(String queue, Option... options) {
        return walk("LIST", Words.pattern(queue), "jobs", options).map(StoredJob::of);
    }

    /**
     * {@return the queues and their counts, in name order}
     *
     * @param options any that the command takes
     */
    public Stream<Map<String, Object>> queues(Option... options) {
        return walk("QUEUES", "", "queues", options);
    }

    /**
     * {@return the places that a queue's webhooks go to, with their states}
     *
     * @param queue the queue
     * @param options any that the command takes
     */
    public Stream<Map<String, Object>> endpoints(String queue, Option... options) {
        return walk("ENDPOINTS", Words.queue(queue), "endpoints", options);
    }

    /**
     * {@return what has happened to a queue's jobs, newest first}
     *
     * @param queue the queue
     * @param options any that the command takes
     */
    public Stream<Map<String, Object>> history(String queue, Option... options) {
        return walk("HISTORY", Words.pattern(queue), "events", options);
    }

    /**
     * {@return a queue's jobs, with all that {@link Command#restore} needs}
     *
     * @param queue the queue
     * @param options any that the command takes
     */
    public Stream<StoredJob> dump(String queue, Option... options) {
        return walk("DUMP", Words.queue(queue), "jobs", options).map(StoredJob::of);
    }

    /**
     * {@return how many jobs were removed: all of the queue's, or those that match}
     *
     * @param queue the queue
     * @param options any that the command takes
     */
    public long purge(String queue, Option... options) {
        return call(Command.purge(queue, options));
    }

    /**
     * {@return all of a queue's settings, after changing those that are given}
     *
     * @param queue the queue
     * @param options any that the command takes
     */
    public Map<String, Object> settings(String queue, Option... options) {
        return call(Command.settings(queue, options));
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
        return subscribe(new Subscription.Settings(queue, prefetch, lease, 0), executor, handler);
    }

    /**
     * Runs a handler for each job of a queue that falls due, for a limited time.
     *
     * @param queue a queue, or {@code prefix*} for all whose names start so
     * @param executor where the handler runs; the client never shuts it down
     * @param prefetch the most jobs to hold at once, usually the executor's number of threads
     * @param lease how long this process may freeze before its jobs go to another
     * @param timeout after which the attempt fails, and the handler's thread is interrupted
     * @param handler the work
     * @return the subscription, which closing the client closes too
     */
    public Subscription subscribe(
            String queue,
            Executor executor,
            int prefetch,
            Duration lease,
            Duration timeout,
            JobHandler handler) {
        if (timeout.toMillis() < 1) {
            throw new IllegalArgumentException("the timeout must be at least 1 ms, not " + timeout);
        }
        return subscribe(
                new Subscription.Settings(queue, prefetch, lease, timeout.toMillis()), executor,
                handler);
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
            channel.close(true);
        } else {
            new Thread(this::close, "delayq-closer").start();
        }
    }

    private Subscription subscribe(
            Subscription.Settings settings, Executor executor, JobHandler handler) {
        Objects.requireNonNull(executor, "executor");
        Objects.requireNonNull(handler, "handler");
        JobHandler hooked = onHandle == null ? handler : job -> onHandle.around(job, handler);
        synchronized (subscriptions) {
            refuseIf(closing);
            subscriptions.removeIf(Subscription::hasEnded);
            Subscription added = new Subscription(server, settings, executor, hooked, connectsNow);
            subscriptions.add(added);
            return added;
        }
    }

    private static void refuseIf(boolean isClosed) {
        if (isClosed) {
            throw new IllegalStateException("the client is closed");
        }
    }

    private <T> Batch<T> prepare(List<? extends Command<? extends T>> commands) {
        refuseIf(channel.isClosed());
        return new Batch<>(commands, onPut, server, channel);
    }

    private Stream<Map<String, Object>> walk(
            String verb, String subject, String member, Option[] options) {
        return Stream.iterate(
                        call(new Command<>(verb, subject, Json::parse, options)),
                        Objects::nonNull,
                        page -> {
                            if (!(page.get("next") instanceof String cursor)) {
                                return null;
                            }
                            Option[] given =
                                    Arrays.copyOf(options, options.length + 1, Option[].class);
                            given[options.length] = new Option(Words.option("after", cursor));
                            return call(new Command<>(verb, subject, Json::parse, given));
                        })
                .flatMap(page -> Json.objects(page.get(member)).stream());
    }
}
