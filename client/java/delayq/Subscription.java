package delayq;

import static delayq.Dispatcher.LOG;
import static java.lang.System.Logger.Level.DEBUG;
import static java.lang.System.Logger.Level.INFO;
import static java.lang.System.Logger.Level.WARNING;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * A handler that receives a queue's jobs, on a connection of its own. It renews the lease of every
 * job that it holds, and subscribes again whenever the connection breaks. It keeps the JVM alive
 * until it is closed.
 */
public final class Subscription implements AutoCloseable {
    private static final int RENEWALS_PER_LEASE = 3;

    private record Link(Connection connection, Leases leases) {}

    private final Server server;
    private final String pattern;
    private final byte[] subscribe;
    private final long renewalMs;
    private final Dispatcher dispatcher;
    private final Thread renewer;

    Subscription(
            Server server, String pattern, int prefetch, Duration lease, Dispatcher dispatcher) {
        this.server = server;
        this.pattern = Words.pattern(pattern);
        this.dispatcher = dispatcher;
        subscribe =
                Wire.command(
                        "SUB " + pattern + " prefetch=" + prefetch
                                + " lease=" + Words.length("the lease", lease));
        Duration renewal = lease.dividedBy(RENEWALS_PER_LEASE);
        renewalMs = Math.max(1, min(renewal, server.timeout()).toMillis());
        Link first = link();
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
        dispatcher.stop();
    }

    boolean hasEnded() {
        return !renewer.isAlive();
    }

    private Link link() {
        Connection connection = new Connection(server);
        Leases leases = new Leases(connection);
        connection.start(delivery -> dispatcher.accept(leases, delivery));
        try {
            connection.call(subscribe);
        } catch (DelayqException failure) {
            connection.leave();
            throw failure;
        }
        return new Link(connection, leases);
    }

    private void stayConnected(Link first) {
        for (Link link = first; link != null; link = relink()) {
            serve(link);
        }
        // Handlers can outlast the connection that brought their jobs.
        dispatcher.finished().join();
    }

    /** Returns when the connection has broken, or the subscription has wound down. */
    private void serve(Link link) {
        Connection connection = link.connection();
        if (!renewUntil(dispatcher.stopping(), link)) {
            String why = connection.broken().join().getMessage();
            LOG.log(WARNING, "The subscription to " + pattern + " lost " + server + ": " + why);
            return;
        }
        // Jobs keep coming until UNSUB is answered, and a job released sooner would come back.
        renewUntil(connection.send(Wire.command("UNSUB " + pattern)), link);
        link.leases().releaseUnstarted();
        renewUntil(dispatcher.finished(), link);
        connection.close();
    }

    /** False if the connection broke first. */
    private boolean renewUntil(CompletableFuture<?> event, Link link) {
        Connection connection = link.connection();
        CompletableFuture<?> either = CompletableFuture.anyOf(event, connection.broken());
        while (!happens(either, renewalMs)) {
            connection.abortIfStalled();
            link.leases().renew();
        }
        return connection.isOpen();
    }

    /** Null once the subscription is stopping. */
    private Link relink() {
        Backoff backoff = new Backoff();
        while (!happens(dispatcher.stopping(), backoff.nextMs())) {
            try {
                Link link = link();
                LOG.log(INFO, "Subscribed to " + pattern + " again");
                return link;
            } catch (DelayqException failure) {
                LOG.log(
                        failure instanceof RefusedException ? WARNING : DEBUG,
                        "Cannot subscribe to " + pattern + ": " + failure.getMessage());
            }
        }
        return null;
    }

    private boolean happens(CompletableFuture<?> event, long withinMs) {
        try {
            event.get(withinMs, TimeUnit.MILLISECONDS);
        } catch (InterruptedException interrupt) {
            stop();
        } catch (TimeoutException | ExecutionException notYetOrBadly) {
            // The event's own state tells which.
        }
        return event.isDone();
    }

    private static Duration min(Duration a, Duration b) {
        return a.compareTo(b) < 0 ? a : b;
    }
}
