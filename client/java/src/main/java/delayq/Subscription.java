package delayq;

import static delayq.Leases.LOG;
import static java.lang.System.Logger.Level.DEBUG;
import static java.lang.System.Logger.Level.INFO;
import static java.lang.System.Logger.Level.WARNING;

import delayq.Leases.Lease;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * A handler that receives a queue's jobs, on a connection of its own. It renews the lease of every
 * job that it holds, and subscribes again whenever the connection breaks. It keeps the JVM alive
 * until it is closed.
 */
public final class Subscription implements AutoCloseable {
    private static final int RENEWALS_PER_LEASE = 3;
    private static final Duration RENEW_EVERY_MAX = Duration.ofSeconds(1);

    record Settings(String pattern, int prefetch, Duration lease, long timeoutMs) {}

    private final Server server;
    private final String pattern;
    private final int prefetch;
    private final String options;
    private final long renewEveryMs;
    private final Leases leases = new Leases();
    private final Dispatcher dispatcher;
    private final Semaphore news = new Semaphore(0);
    private final Thread renewer;

    // Only the renewer uses these, once it runs.
    private boolean isSubscribed;
    private int detached; // as the daemon's prefetch allows for
    private Long giveUpAtMs;

    Subscription(
            Server server, Settings settings, Executor executor, JobHandler handler,
            boolean connectsNow) {
        this.server = server;
        pattern = Words.pattern(settings.pattern());
        prefetch = settings.prefetch();
        options = " lease=" + Words.length("the lease", settings.lease()) + " meta=yes";
        Duration renewal = settings.lease().dividedBy(RENEWALS_PER_LEASE);
        renewEveryMs = Math.max(
                1, (renewal.compareTo(RENEW_EVERY_MAX) < 0 ? renewal : RENEW_EVERY_MAX).toMillis());
        dispatcher = new Dispatcher(this, leases, executor, settings.timeoutMs(), handler);
        Connection first = connectsNow ? link() : null;
        renewer = new Thread(() -> stayConnected(first), "delayq-subscription");
        renewer.setDaemon(false);
        renewer.start();
    }

    /**
     * Starts no more handlers, gives back the jobs that have not started at no cost in attempts,
     * and waits until the running handlers have ended and their answers are on disk. Called from a
     * handler, or when interrupted, it returns at once and the rest happens in the background.
     */
    @Override
    public void close() {
        stop();
        try {
            if (!Dispatcher.inHandler()) {
                renewer.join();
            }
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
        }
    }

    void stop() {
        leases.stop();
        wake();
    }

    void wake() {
        if (news.availablePermits() == 0) {
            news.release();
        }
    }

    boolean hasEnded() {
        return !renewer.isAlive();
    }

    private Leases.Sender senderOn(Connection connection) {
        return (line, onReply) ->
                connection.send(line, server.silenceMs).thenAccept(onReply).thenRun(this::wake);
    }

    private String subscription() {
        detached = leases.detached();
        return detached > 0 && detached >= prefetch
                ? "UNSUB " + pattern
                : "SUB " + pattern + " prefetch=" + (prefetch - detached) + options;
    }

    private void resize(Connection connection) {
        if (leases.detached() > detached) {
            leases.releaseUnstarted();
        }
        senderOn(connection).accept(subscription(), outcome -> {
            if (outcome.failure() != null) {
                connection.abort(outcome.failure());
            }
        });
    }

    private Connection link() {
        Connection connection = server.dial();
        connection.broken.thenRun(this::wake);
        connection.onJob =
                delivery -> {
                    Lease lease;
                    synchronized (leases) {
                        lease = connection.isOpen() ? leases.add(delivery) : null;
                    }
                    if (lease != null) {
                        dispatcher.accept(lease);
                    } else {
                        wake();
                    }
                };
        // Answers go first, so that the jobs which they end are not delivered again.
        leases.renew(senderOn(connection));
        isSubscribed = !leases.isStopping();
        DelayqException failure =
                isSubscribed ? connection.send(subscription(), server.silenceMs).join().failure()
                             : null;
        if (failure != null) {
            connection.abort(failure);
            leases.disconnect();
            throw failure.copy(null);
        }
        return connection;
    }

    private void stayConnected(Connection first) {
        dispatcher.start();
        for (Connection connection = first == null ? relink(false) : first; connection != null;
             connection = relink(true)) {
            serve(connection);
            leases.disconnect();
        }
        dispatcher.end();
        if (!leases.isSettled()) {
            LOG.log(WARNING,
                    "Some answers did not reach the daemon, so their jobs will come again");
        }
    }

    /** Returns when the connection has broken, or the subscription has wound down. */
    private void serve(Connection connection) {
        Leases.Sender sender = senderOn(connection);
        for (long renewAtMs = nowMs() + renewEveryMs; connection.isOpen(); await(renewAtMs)) {
            synchronized (leases) {
                // This goes first, or a job that is released would come straight back.
                if (isSubscribed && leases.isStopping()) {
                    isSubscribed = false;
                    sender.accept("UNSUB " + pattern, outcome -> {});
                } else if (isSubscribed && leases.detached() != detached) {
                    resize(connection);
                }
                leases.flush(sender);
                if (nowMs() >= renewAtMs) {
                    renewAtMs = nowMs() + renewEveryMs;
                    leases.renew(sender);
                    sender.accept("PING", outcome -> {});
                }
            }
            if (isOver()) {
                connection.send("QUIT", server.silenceMs).join();
                connection.close();
                return;
            }
        }
        String why = connection.broken.join().getMessage();
        LOG.log(WARNING, "The subscription to " + pattern + " lost its connection: " + why);
    }

    /** Null once the subscription has wound down. */
    private Connection relink(boolean wasLost) {
        for (Backoff backoff = new Backoff(); !isOver(); ) {
            try {
                Connection connection = link();
                if (wasLost || !backoff.isFresh()) {
                    LOG.log(INFO, "The subscription to " + pattern + " is connected");
                }
                return connection;
            } catch (DelayqException failure) {
                boolean isFirst = backoff.isFresh() || failure instanceof RefusedException;
                LOG.log(isFirst ? WARNING : DEBUG,
                        "Cannot subscribe to " + pattern + ": " + failure.getMessage());
            }
            for (long untilMs = nowMs() + backoff.nextMs(); nowMs() < untilMs && !isOver(); ) {
                await(untilMs);
            }
        }
        return null;
    }

    /** After the last handler has ended, its answer has one timeout to reach the daemon. */
    private boolean isOver() {
        if (giveUpAtMs == null && leases.isIdle()) {
            giveUpAtMs = nowMs() + server.timeoutMs;
        }
        return leases.isSettled() || giveUpAtMs != null && nowMs() >= giveUpAtMs;
    }

    private void await(long untilMs) {
        try {
            if (news.tryAcquire(untilMs - nowMs(), TimeUnit.MILLISECONDS)) {
                news.drainPermits();
            }
        } catch (InterruptedException interrupt) {
            stop();
        }
    }

    private static long nowMs() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
    }
}
