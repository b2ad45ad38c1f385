package delayq;

import java.util.concurrent.ThreadLocalRandom;

/** Pauses that double, with jitter so that many clients do not come back in step. */
final class Backoff {
    private static final long PAUSE_MS_MIN = 4;
    private static final long PAUSE_MS_MAX = 1000;

    private long pauseMs = PAUSE_MS_MIN;

    boolean isFresh() {
        return pauseMs == PAUSE_MS_MIN;
    }

    long nextMs() {
        long next = ThreadLocalRandom.current().nextLong(pauseMs / 2, pauseMs);
        pauseMs = Math.min(pauseMs * 2, PAUSE_MS_MAX);
        return next;
    }
}
