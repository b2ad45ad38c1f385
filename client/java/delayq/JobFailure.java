package delayq;

import java.time.Duration;

/** Thrown by a handler that knows better than the queue's backoff when to try again. */
public final class JobFailure extends Exception {
    private static final long serialVersionUID = 1L;

    /** The word that NACK takes. */
    private final String when;

    private JobFailure(String when, String reason) {
        super(reason);
        this.when = when;
    }

    /**
     * {@return a failure after which the job is tried again, if it has attempts left}
     *
     * @param delay how long to wait first
     * @param reason kept as the job's last error
     */
    public static JobFailure retryAfter(Duration delay, String reason) {
        return new JobFailure(Words.delay(delay), reason);
    }

    /**
     * {@return a failure after which the job is kept as dead}
     *
     * @param reason kept as the job's last error
     */
    public static JobFailure permanent(String reason) {
        return new JobFailure("dead", reason);
    }

    String when() {
        return when;
    }
}
