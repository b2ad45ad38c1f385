package delayq;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The threads that all clients share. None keeps the JVM alive, and idle ones end. */
final class Threads {
    /** For whatever may block: dials, and each socket's reader and writer. */
    static final ExecutorService BLOCKING = Executors.newCachedThreadPool(Threads::create);

    /** For what a caller has chained to a future. */
    static final ExecutorService CALLBACKS =
            Executors.newWorkStealingPool(Runtime.getRuntime().availableProcessors());

    private static final ScheduledThreadPoolExecutor TIMERS =
            new ScheduledThreadPoolExecutor(1, Threads::create);

    static {
        TIMERS.setRemoveOnCancelPolicy(true);
        TIMERS.setKeepAliveTime(1, TimeUnit.MINUTES);
        TIMERS.allowCoreThreadTimeOut(true);
    }

    private Threads() {}

    /** The task must not block. */
    static Future<?> after(long delayMs, Runnable task) {
        return TIMERS.schedule(task, delayMs, TimeUnit.MILLISECONDS);
    }

    private static Thread create(Runnable task) {
        Thread thread = new Thread(task, "delayq");
        thread.setDaemon(true);
        return thread;
    }
}
