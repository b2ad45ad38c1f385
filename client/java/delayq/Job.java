package delayq;

import java.nio.charset.StandardCharsets;
import java.time.Instant;

/**
 * One delivery of a job. A job can be delivered more than once.
 *
 * @param queue the job's queue
 * @param id its id in that queue
 * @param due when it fell due, to the millisecond; a retry keeps this time
 * @param attempt which attempt this is, from 1
 * @param payload the bytes that were put; the handler owns the array
 */
public record Job(String queue, String id, Instant due, int attempt, byte[] payload) {
    /** {@return the payload, read as UTF-8} */
    public String text() {
        return new String(payload, StandardCharsets.UTF_8);
    }
}
