package delayq;

import static delayq.Leases.LOG;
import static java.lang.System.Logger.Level.DEBUG;
import static java.lang.System.Logger.Level.ERROR;
import static java.lang.System.Logger.Level.WARNING;

import delayq.Leases.Lease;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;

/** Runs a subscription's handler on the caller's executor, and answers each job by its result. */
final class Dispatcher {
    private static final ThreadLocal<Boolean> IN_HANDLER = ThreadLocal.withInitial(() -> false);
    private static final Runnable END = () -> {};

    private final Subscription subscription;
    private final Leases leases;
    private final Executor executor;
    private final JobHandler handler;
    private final long timeoutMs; // 0 for none

    // An executor may block, or run the task in place. Neither may hold up the reading of replies.
    private final BlockingQueue<Runnable> handOver = new LinkedBlockingQueue<>();

    Dispatcher(
            Subscription subscription, Leases leases, Executor executor, long timeoutMs,
            JobHandler handler) {
        this.subscription = subscription;
        this.leases = leases;
        this.executor = executor;
        this.timeoutMs = timeoutMs;
        this.handler = handler;
    }

    /** Whether this thread is running a handler, and so must not wait for handlers to end. */
    static boolean inHandler() {
        return IN_HANDLER.get();
    }

    void start() {
        new Thread(this::offerAll, "delayq-dispatcher").start();
    }

    void accept(Lease lease) {
        handOver.add(() -> run(lease));
    }

    void end() {
        handOver.add(END);
    }

    private void offerAll() {
        for (Runnable task = null; task != END; ) {
            try {
                task = handOver.take();
                offer(task);
            } catch (InterruptedException | RuntimeException | Error failure) {
                // From a handler that ran in place, whose job has its answer.
                LOG.log(failure instanceof InterruptedException ? DEBUG : ERROR, "A task failed",
                        failure);
            }
        }
    }

    /** A full executor is asked again; the job keeps its lease and its place meanwhile. */
    private void offer(Runnable task) {
        for (Backoff backoff = new Backoff(); !leases.isStopping(); ) {
            try {
                executor.execute(task);
                return;
            } catch (RejectedExecutionException rejection) {
                if (executor instanceof ExecutorService service && service.isShutdown()) {
                    LOG.log(ERROR, "A subscription ends, because its executor was shut down");
                    subscription.stop();
                } else {
                    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(backoff.nextMs()));
                }
            }
        }
    }

    private void run(Lease lease) {
        if (!leases.start(lease)) {
            return;
        }
        // A pool may run one task inside another that waits.
        boolean nested = inHandler();
        IN_HANDLER.set(true);
        try {
            handleInTime(lease);
            answer(lease, Answer.ACK);
        } catch (Exception | Error failure) {
            boolean counts = answer(lease, Answer.to(failure));
            if (failure instanceof Error error) {
                throw error;
            }
            LOG.log(counts && !(failure instanceof JobFailure) ? WARNING : DEBUG,
                    lease.job + " failed", failure);
            if (counts && failure instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
        } finally {
            IN_HANDLER.set(nested);
        }
    }

    private void handleInTime(Lease lease) throws Exception {
        if (timeoutMs == 0) {
            handler.handle(lease.job);
            return;
        }
        // Whoever takes the thread out, under its lock, has come first.
        AtomicReference<Thread> thread = new AtomicReference<>(Thread.currentThread());
        Future<?> timer = Threads.after(timeoutMs, () -> timeOut(lease, thread));
        try {
            handler.handle(lease.job);
        } finally {
            timer.cancel(false);
            synchronized (thread) {
                if (thread.getAndSet(null) == null) {
                    Thread.interrupted();
                }
            }
        }
    }

    private void timeOut(Lease lease, AtomicReference<Thread> thread) {
        synchronized (thread) {
            Thread running = thread.getAndSet(null);
            if (running != null) {
                String why = "timed out after " + timeoutMs + " ms";
                answer(lease, new Answer("NACK", Words.reason(why)));
                running.interrupt();
                LOG.log(WARNING, lease.job + " " + why);
            }
        }
    }

    private boolean answer(Lease lease, Answer answer) {
        boolean counts = leases.answer(lease, answer);
        subscription.wake();
        return counts;
    }
}
