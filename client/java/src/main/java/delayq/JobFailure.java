package delayq;

import java.time.Duration;

/** Thrown by a handler that knows better than the queue's backoff when to try again. */
public final class JobFailure extends Exception {
    private static final long serialVersionUID = 1L;

    /** What the daemon is told. */
    final Answer answer;

    private JobFailure(String reason, Answer answer) {
        super(reason);
        this.answer = answer;
    }

    private JobFailure(String reason, String when) {
        this(reason, new Answer("NACK", when + " " + Words.reason(String.valueOf(reason))));
    }

    /**
     * {@return a failure after which the job is tried again, if it has attempts left}
     *
     * @param delay how long to wait first
     * @param reason kept as the job's last error
     */
    public static JobFailure retryAfter(Duration delay, String reason) {
        return new JobFailure(reason, Words.delay(delay));
    }

    /**
     * {@return a failure after which the job is kept as dead}
     *
     * @param reason kept as the job's last error
     */
    public static JobFailure permanent(String reason) {
        return new JobFailure(reason, "dead");
    }

    /**
     * {@return an end of the attempt that does not count as one}
     *
     * @param delay after which the job comes back
     */
    public static JobFailure snooze(Duration delay) {
        return new JobFailure("snoozed", new Answer("RELEASE", "delay=" + Words.delay(delay)));
    }
}
