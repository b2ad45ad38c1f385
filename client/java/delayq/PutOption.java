package delayq;

import java.net.URI;
import java.time.Duration;
import java.time.ZoneId;

/** An option of a put. */
public final class PutOption {
    /** Replaces a job that has the same id. The default is to keep that job. */
    public static final PutOption REPLACE = new PutOption("if-exists=replace");

    /** Replaces a job that has the same id, but only if the new time is later. */
    public static final PutOption REPLACE_IF_LATER = new PutOption("if-exists=later");

    private final String words;

    private PutOption(String words) {
        this.words = words;
    }

    /**
     * {@return an option that names the job, in place of an id that the daemon makes}
     *
     * @param id 1 to 255 bytes of UTF-8, with no space or control character
     */
    public static PutOption id(String id) {
        return new PutOption(Words.option("id", Words.id(id)));
    }

    /**
     * {@return an option that overrides the queue's limit on attempts}
     *
     * @param count how many deliveries are made before the job is dead
     */
    public static PutOption attempts(int count) {
        return new PutOption("attempts=" + count);
    }

    /**
     * {@return an option that drops the job if it cannot be delivered in time}
     *
     * @param afterDue how long after the due time a delivery may still start
     */
    public static PutOption expires(Duration afterDue) {
        return new PutOption("expires=" + Words.length("expires", afterDue));
    }

    /**
     * {@return an option that repeats the job until it is cancelled}
     *
     * @param period the time between firings
     */
    public static PutOption every(Duration period) {
        return new PutOption("every=" + Words.length("every", period));
    }

    /**
     * {@return an option that repeats the job by the calendar until it is cancelled}
     *
     * @param expression a cron expression, such as {@code 30 9 * * 1-5}
     * @param zone a named zone, such as Europe/Berlin or UTC
     */
    public static PutOption cron(String expression, ZoneId zone) {
        String name = zone.getId().equals("Z") ? "UTC" : zone.getId();
        return new PutOption(Words.option("cron", expression) + " " + Words.option("tz", name));
    }

    /**
     * {@return an option that has the job delivered by webhook}
     *
     * @param url where the payload is posted
     */
    public static PutOption url(URI url) {
        return new PutOption(Words.option("url", url.toASCIIString()));
    }

    /**
     * {@return an option that has the job delivered by webhook}
     *
     * @param name an endpoint of the daemon's config file
     */
    public static PutOption endpoint(String name) {
        return new PutOption(Words.option("endpoint", name));
    }

    /**
     * {@return an option that sets the webhook's Content-Type}
     *
     * @param mediaType such as {@code application/json}
     */
    public static PutOption type(String mediaType) {
        return new PutOption(Words.option("type", mediaType));
    }

    String words() {
        return words;
    }
}
