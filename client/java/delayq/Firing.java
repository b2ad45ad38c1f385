package delayq;

import java.nio.ByteBuffer;
import java.time.Instant;

/**
 * What two deliveries of one firing have in common. The payload counts too, since a job can be
 * replaced by one with the same due time.
 */
record Firing(String queue, String id, Instant due, ByteBuffer payload) {
    /** The payload is copied, because a handler may change its array. */
    static Firing of(Job job) {
        return new Firing(job.queue(), job.id(), job.due(), ByteBuffer.wrap(job.payload().clone()));
    }

    /** Leaves out the payload, which may be long. */
    @Override
    public int hashCode() {
        return (queue.hashCode() * 31 + id.hashCode()) * 31 + due.hashCode();
    }
}
