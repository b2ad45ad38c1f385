package delayq;

import delayq.Wire.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The connection that a client's callers share, and the rules for sending a command again. */
final class Channel {
    private final Server server;

    // Guarded by this.
    private final List<Exchange> awaitingDial = new ArrayList<>();
    private Connection connection;
    private boolean closed;

    /** The first connection may be null. */
    Channel(Server server, Connection first) {
        this.server = server;
        connection = first;
    }

    /** Commands that are sent together. Only their end goes again, which keeps their order. */
    final class Exchange {
        /** Cancel it, and nothing more is sent. */
        final CompletableFuture<List<Outcome>> done = new CompletableFuture<>();

        volatile boolean wasSent;

        private final List<byte[]> commands;
        private final List<Boolean> repeatable;
        private final long waitMs;
        private final long deadline =
                System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(server.timeoutMs);
        private final Backoff backoff = new Backoff();
        private List<Outcome> outcomes;
        private int first;

        Exchange(List<byte[]> commands, List<Boolean> repeatable, long waitMs) {
            this.commands = commands;
            this.repeatable = repeatable;
            this.waitMs = waitMs;
        }

        void start() {
            attempt(this);
        }

        private void sendOn(Connection open) {
            int size = commands.size();
            boolean mayLeave = !repeatable.subList(first, size).contains(false);
            wasSent = true;
            if (done.isDone()) {
                return;
            }
            long limitMs = (mayLeave ? server.silenceMs : server.timeoutMs) + waitMs;
            open.send(commands.subList(first, size), limitMs)
                    .thenAccept(
                            latest -> {
                                if (latest.get(latest.size() - 1).isUnavailable()) {
                                    server.leave(open);
                                }
                                settle(latest, true);
                            });
        }

        private void fail(DelayqException failure, boolean mayRetry) {
            settle(Connection.failAll(new ArrayList<>(), commands.size() - first, failure),
                   mayRetry);
        }

        private void settle(List<Outcome> latest, boolean mayRetry) {
            for (int i = 0; outcomes != null && i < latest.size(); i++) {
                // A later failure says nothing of an earlier try.
                if (latest.get(i).failure() == null
                    || !(outcomes.get(first + i).failure() instanceof OutcomeUnknownException)) {
                    outcomes.set(first + i, latest.get(i));
                }
            }
            outcomes = outcomes == null ? latest : outcomes;
            int kept = latest.size();
            while (kept > 0 && mayRepeat(latest.get(kept - 1), repeatable.get(first + kept - 1))) {
                kept--;
            }
            first += kept;
            long leftMs = TimeUnit.NANOSECONDS.toMillis(deadline - System.nanoTime());
            if (first == commands.size() || leftMs <= 0 || !mayRetry || done.isDone()) {
                done.complete(outcomes);
            } else {
                Threads.after(Math.min(backoff.nextMs(), leftMs), this::start);
            }
        }
    }

    /** Waits for the replies that are owed, if asked to. */
    void close(boolean waits) {
        Connection last;
        synchronized (this) {
            closed = true;
            // Calls that were made before this are sent first.
            while (waits && !awaitingDial.isEmpty() && !Thread.currentThread().isInterrupted()) {
                try {
                    wait();
                } catch (InterruptedException interrupt) {
                    Thread.currentThread().interrupt();
                }
            }
            last = connection;
        }
        if (last != null && waits) {
            last.close();
            last.broken.join();
        } else if (last != null) {
            last.abort(new InterruptedException("the call was cancelled"));
        }
    }

    synchronized boolean isClosed() {
        return closed;
    }

    private static boolean mayRepeat(Outcome outcome, boolean repeatable) {
        return outcome.failure() instanceof OutcomeUnknownException
                ? repeatable
                : outcome.failure() instanceof NotSentException || outcome.isUnavailable();
    }

    private synchronized void attempt(Exchange exchange) {
        if (closed) {
            exchange.fail(new NotSentException("the client was closed", null), false);
        } else if (connection != null && connection.isOpen()) {
            exchange.sendOn(connection);
        } else if (awaitingDial.add(exchange) && awaitingDial.size() == 1) {
            Threads.BLOCKING.execute(this::dial);
        }
    }

    private void dial() {
        Connection fresh = null;
        DelayqException failure = null;
        try {
            fresh = server.dial();
        } catch (DelayqException thrown) {
            failure = thrown;
        }
        synchronized (this) {
            connection = fresh;
            List<Exchange> waiting = List.copyOf(awaitingDial);
            awaitingDial.clear();
            for (Exchange exchange : waiting) {
                if (fresh != null) {
                    exchange.sendOn(fresh);
                } else {
                    exchange.fail(failure, true);
                }
            }
            if (closed && fresh != null) {
                fresh.close();
            }
            notifyAll();
        }
    }
}
