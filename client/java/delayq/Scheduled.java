package delayq;

import java.time.Instant;

/**
 * A job that is on the daemon's disk.
 *
 * @param id the caller's id, or the one that the daemon made
 * @param due when it falls due, rounded down to the millisecond
 * @param outcome what the call did
 * @param late whether a delivery of the firing that this one replaced had or may have started
 */
public record Scheduled(String id, Instant due, Outcome outcome, boolean late) {
    /** What a put or a move did. */
    public enum Outcome {
        /** The job is new. */
        CREATED,
        /** The job took the place of another with its id. */
        REPLACED,
        /** The id was taken, and nothing changed. The due time is that of the job that has it. */
        EXISTS,
        /** The job has a new time. */
        MOVED
    }
}
