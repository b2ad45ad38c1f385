package delayq;

import java.time.Instant;
import java.util.Optional;

/**
 * A job that is on the daemon's disk.
 *
 * @param id the caller's id, or the one that the client made
 * @param due when it falls due, rounded down to the millisecond
 * @param outcome what the call did
 * @param late whether a delivery of the firing that this one replaced had or may have started
 * @param ended with {@code EXISTS}, how the job that has the id ended, if it has; it will not fire
 */
public record Scheduled(
        String id, Instant due, Outcome outcome, boolean late, Optional<Ending> ended) {
    /** How a job ended whose id its queue still retains. */
    public enum Ending {
        /** It was delivered and acknowledged. */
        DONE,
        /** It was cancelled. */
        CANCELLED,
        /** It was not delivered in time. */
        EXPIRED,
        /** It was purged. */
        PURGED
    }

    /** What a put, a move or an update did. */
    public enum Outcome {
        /** The job is new. */
        CREATED,
        /** The job took the place of another with its id. */
        REPLACED,
        /** The id was taken, and nothing changed. The due time is that of the job that has it. */
        EXISTS,
        /** The job has a new time. */
        MOVED,
        /** The job has a new payload or new options. */
        UPDATED
    }
}
