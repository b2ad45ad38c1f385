package delayq;

import java.net.URI;
import java.time.ZoneId;

/** An option that a put takes. {@link Option} makes most of them. */
public final class PutOption extends Option {
    /** Replaces a job that has the same id. The default is to keep that job. */
    public static final PutOption REPLACE = ifExists("replace");

    /** Replaces a job that has the same id, but only if the new time is later. */
    public static final PutOption REPLACE_IF_LATER = ifExists("later");

    /** Gives a job that has the same id the new payload and options, and keeps its time. */
    public static final PutOption UPDATE = ifExists("update");

    PutOption(String words) {
        super(words);
    }

    /**
     * {@return an option that repeats the job by the calendar until it is cancelled}
     *
     * @param expression a cron expression, such as {@code 30 9 * * 1-5}
     * @param zone a named zone, such as Europe/Berlin or UTC
     */
    public static PutOption cron(String expression, ZoneId zone) {
        String name = zone.getId().equals("Z") ? "UTC" : zone.getId();
        return new PutOption(cron(expression).words + tz(name).words);
    }

    /**
     * {@return an option that has the job delivered by webhook}
     *
     * @param url where the payload is posted
     */
    public static PutOption url(URI url) {
        return url(url.toASCIIString());
    }
}
