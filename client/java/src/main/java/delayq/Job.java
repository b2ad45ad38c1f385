package delayq;

import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/** One delivery of a job. A job can be delivered more than once. */
public final class Job {
    private final String queue;
    private final String id;
    private final Instant due;
    private final int attempt;
    private final byte[] payload;

    /** JSON, until it is first needed. */
    private volatile Object meta;

    /**
     * A job for a test of a handler.
     *
     * @param queue the queue
     * @param id the job's id
     * @param due one that has passed is due at once
     * @param attempt from 1
     * @param payload the job's content
     */
    public Job(String queue, String id, Instant due, int attempt, byte[] payload) {
        this(queue, id, due, attempt, payload, Map.of());
    }

    Job(String queue, String id, Instant due, int attempt, byte[] payload, Object meta) {
        this.queue = queue;
        this.id = id;
        this.due = due;
        this.attempt = attempt;
        this.payload = payload;
        this.meta = meta;
    }

    /** {@return the job's queue} */
    public String queue() {
        return queue;
    }

    /** {@return its id in that queue} */
    public String id() {
        return id;
    }

    /** {@return when it fell due, to the millisecond} A retry keeps this time. */
    public Instant due() {
        return due;
    }

    /** {@return which attempt this is, from 1} */
    public int attempt() {
        return attempt;
    }

    /** {@return the bytes that were put} The handler owns the array. */
    public byte[] payload() {
        return payload;
    }

    /** {@return the payload, read as UTF-8} */
    public String text() {
        return new String(payload, StandardCharsets.UTF_8);
    }

    /** {@return its group, if it has one} */
    public Optional<String> group() {
        return Optional.ofNullable((String) meta().get("group"));
    }

    /** {@return its headers} */
    public Map<String, String> headers() {
        return Json.object(meta().get("headers"));
    }

    /** {@return which firing of its series this is, from 1} */
    public long firing() {
        return (Long) meta().getOrDefault("firing", 1L);
    }

    /** {@return the attempt after which it is dead, or 0 if the daemon has not said} */
    public long maxAttempts() {
        return (Long) meta().getOrDefault("max_attempts", 0L);
    }

    /** {@return the word that names this delivery on any connection} */
    public String receipt() {
        return (String) meta().getOrDefault("receipt", "");
    }

    @Override
    public String toString() {
        return "Job " + id + " of queue " + queue;
    }

    private Map<String, Object> meta() {
        if (meta instanceof String text) {
            meta = Json.parse(text);
        }
        return Json.object(meta);
    }
}
