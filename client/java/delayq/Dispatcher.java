package delayq;

import static java.lang.System.Logger.Level.DEBUG;
import static java.lang.System.Logger.Level.ERROR;
import static java.lang.System.Logger.Level.WARNING;

import delayq.Wire.Delivery;
import delayq.Wire.Reply;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Runs a subscription's handler on the caller's executor, and answers each job by its result. */
final class Dispatcher {
    static final System.Logger LOG = System.getLogger("delayq");

    private static final ThreadLocal<Boolean> IN_HANDLER = ThreadLocal.withInitial(() -> false);

    private record Lease(Leases leases, long tag) {}

    private final Executor executor;
    private final JobHandler handler;
    private final CompletableFuture<Void> stopping = new CompletableFuture<>();
    private final CompletableFuture<Void> finished = new CompletableFuture<>();
    private int running;

    /** For each firing whose handler has not returned, its latest delivery: the one to answer. */
    private final Map<Firing, Lease> unanswered = new HashMap<>();

    // An executor may block, or run the task in place. Neither may hold up the reading of replies.
    private final ExecutorService handOver =
            Executors.newSingleThreadExecutor(task -> new Thread(task, "delayq-dispatcher"));

    Dispatcher(Executor executor, JobHandler handler) {
        this.executor = executor;
        this.handler = handler;
    }

    /** Whether this thread is running a handler, and so must not wait for handlers to end. */
    static boolean inHandler() {
        return IN_HANDLER.get();
    }

    /** Completes once no more handlers will start. */
    CompletableFuture<Void> stopping() {
        return stopping;
    }

    /** Completes once, after that, the last handler has ended and its answer is on its way. */
    CompletableFuture<Void> finished() {
        return finished;
    }

    synchronized void accept(Leases leases, Delivery delivery) {
        leases.add(delivery.tag());
        Lease lease = new Lease(leases, delivery.tag());
        Firing firing = Firing.of(delivery.job());
        if (unanswered.containsKey(firing)) {
            claim(firing, lease);
        } else if (!stopping.isDone()) {
            handOver.execute(() -> offer(() -> run(firing, lease, delivery.job())));
        }
    }

    synchronized void stop() {
        stopping.complete(null);
        handOver.shutdown();
        finishIfIdle();
    }

    /** A full executor is asked again; the job keeps its lease and its place meanwhile. */
    private void offer(Runnable task) {
        Backoff backoff = new Backoff();
        while (!stopping.isDone()) {
            try {
                executor.execute(task);
                return;
            } catch (RejectedExecutionException rejection) {
                if (executor instanceof ExecutorService service && service.isShutdown()) {
                    LOG.log(ERROR, "A subscription ends, because its executor was shut down");
                    stop();
                } else {
                    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(backoff.nextMs()));
                }
            }
        }
    }

    private void run(Firing firing, Lease lease, Job job) {
        if (!enter(firing, lease)) {
            return;
        }
        // A pool may run one task inside another that waits.
        boolean nested = inHandler();
        IN_HANDLER.set(true);
        try {
            handle(firing, job);
        } finally {
            IN_HANDLER.set(nested);
            leave();
        }
    }

    private void handle(Firing firing, Job job) {
        try {
            handler.handle(job);
        } catch (Exception | Error failure) {
            Lease lease = takeLease(firing);
            warnIfLost(job, lease.leases().nack(lease.tag(), failure));
            if (failure instanceof Error error) {
                throw error;
            }
            System.Logger.Level level = failure instanceof JobFailure ? DEBUG : WARNING;
            LOG.log(level, name(job) + " failed", failure);
            if (failure instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
            return;
        }
        Lease lease = takeLease(firing);
        warnIfLost(job, lease.leases().ack(lease.tag()));
    }

    private static void warnIfLost(Job job, CompletableFuture<Reply> answer) {
        answer.thenApply(Reply::unlessRefused)
                .whenComplete(
                        (reply, failure) -> {
                            if (failure != null || reply.status() != Reply.Status.OK) {
                                String why =
                                        failure == null
                                                ? "its lease had ended"
                                                : failure.getCause().getMessage();
                                LOG.log(WARNING, name(job) + " may be delivered again: " + why);
                            }
                        });
    }

    private static String name(Job job) {
        return "Job " + job.id() + " of queue " + job.queue();
    }

    /** True if a handler is to start: the lease still stands, and none runs for this firing. */
    private synchronized boolean claim(Firing firing, Lease lease) {
        if (!lease.leases().start(lease.tag())) {
            return false;
        }
        Lease earlier = unanswered.put(firing, lease);
        if (earlier != null) {
            // The old tag of a job that was replaced by its like still fills a prefetch slot.
            earlier.leases().release(earlier.tag());
        }
        return earlier == null;
    }

    private synchronized Lease takeLease(Firing firing) {
        return unanswered.remove(firing);
    }

    private synchronized boolean enter(Firing firing, Lease lease) {
        if (stopping.isDone() || !claim(firing, lease)) {
            return false;
        }
        running++;
        return true;
    }

    private synchronized void leave() {
        running--;
        finishIfIdle();
    }

    private void finishIfIdle() {
        if (running == 0 && stopping.isDone()) {
            finished.complete(null);
        }
    }
}
