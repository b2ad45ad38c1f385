// Code generated from protocol/ by `make docs`. DO NOT EDIT.

package delayq;

import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Set;

/** An option of a command. The daemon refuses one that the command does not take. */
public sealed class Option permits PutOption {
    static final int LINE_BYTES_MAX = 32768;
    static final int PAYLOAD_BYTES_MAX = 4194304;
    static final int REASON_BYTES_MAX = 1024;
    static final Set<String> READING_VERBS = Set.of(new String[] {
        "GET",
        "LIST",
        "HISTORY",
        "QUEUES",
        "STATS",
        "TIMELINE",
        "TRENDS",
        "ENDPOINTS",
        "SUB",
        "UNSUB",
        "TOUCH",
        "DUMP",
        "CLUSTER",
        "AUTH",
        "PING",
        "HELP",
        "QUIT",
    });

    final String words;

    Option(String words) {
        this.words = words;
    }

    /**
     * {@return an option that clears one of a job, or a setting of a queue}
     *
     * @param name as the protocol has it, such as max-backoff
     */
    public static Option clear(String name) {
        return new Option(Words.cleared(name));
    }

    /**
     * {@return the option id}
     *
     * @param value
     *     A job's id. PUT takes one of your own, or else makes one that is never used again.
     */
    public static PutOption id(String value) {
        return new PutOption(Words.option("id", value));
    }

    /**
     * {@return the option if-exists}
     *
     * @param value
     *     What to do when the id is taken: keep the old job and answer EXISTS, replace it,
     *     replace it only if the new time is later, or update all of it but its time. A dead
     *     job is always replaced. Default: keep.
     */
    public static PutOption ifExists(String value) {
        return new PutOption(Words.option("if-exists", value));
    }

    /**
     * {@return the option group}
     *
     * @param value
     *     The user, tenant or order that a job belongs to.
     */
    public static PutOption group(String value) {
        return new PutOption(Words.option("group", value));
    }

    /**
     * {@return the option url}
     *
     * @param value
     *     Deliver by webhook, to this URL. Up to 2048 bytes.
     */
    public static PutOption url(String value) {
        return new PutOption(Words.option("url", value));
    }

    /**
     * {@return the option endpoint}
     *
     * @param value
     *     Deliver by webhook, to this endpoint of the config file.
     */
    public static PutOption endpoint(String value) {
        return new PutOption(Words.option("endpoint", value));
    }

    /**
     * {@return the option type}
     *
     * @param value
     *     The webhook's Content-Type.
     */
    public static PutOption type(String value) {
        return new PutOption(Words.option("type", value));
    }

    /**
     * {@return the option method}
     *
     * @param value
     *     The HTTP method of the call to url. With GET, the job has no payload. Default: POST.
     */
    public static PutOption method(String value) {
        return new PutOption(Words.option("method", value));
    }

    /**
     * {@return the option header}
     *
     * @param value
     *     A header, for the webhook or the subscriber. Give up to 32, of 4096 bytes together.
     */
    public static PutOption headers(Map<String, String> value) {
        return new PutOption(Words.option("header", value));
    }

    /**
     * {@return the option attempts}
     *
     * @param value
     *     Deliveries before a job is dead. A job's own number beats its queue's. From 1 to
     *     1000000. Default: 25.
     */
    public static PutOption attempts(int value) {
        return new PutOption(Words.option("attempts", value));
    }

    /**
     * {@return the option expires}
     *
     * @param value
     *     Start no delivery, and drop the job, this long after it fell due (or was put, if that
     *     is later). A job's own time beats its queue's. At least 1ms.
     */
    public static PutOption expires(Duration value) {
        return new PutOption(Words.option("expires", value));
    }

    /**
     * {@return the option every}
     *
     * @param value
     *     Repeat at this interval until cancelled, from {@literal <when>} on. At least 1ms.
     */
    public static PutOption every(Duration value) {
        return new PutOption(Words.option("every", value));
    }

    /**
     * {@return the option cron}
     *
     * @param value
     *     Repeat at the times of this cron expression until cancelled, from {@literal <when>}
     *     on. Up to 512 bytes.
     */
    public static PutOption cron(String value) {
        return new PutOption(Words.option("cron", value));
    }

    /**
     * {@return the option tz}
     *
     * @param value
     *     The time zone of a local {@literal <when>,} and of cron, which is otherwise in UTC.
     *     Up to 64 bytes.
     */
    public static PutOption tz(String value) {
        return new PutOption(Words.option("tz", value));
    }

    /**
     * {@return the option jitter}
     *
     * @param value
     *     Make each firing later by a part of this, which follows from queue and id alone. At
     *     least 1ms.
     */
    public static PutOption jitter(Duration value) {
        return new PutOption(Words.option("jitter", value));
    }

    /**
     * {@return the option until}
     *
     * @param value
     *     End the series after this time.
     */
    public static PutOption until(Instant value) {
        return new PutOption(Words.option("until", value));
    }

    /**
     * {@return the option count}
     *
     * @param value
     *     For a series, the firings after which it ends; skipped ones do not count. For TAKE,
     *     the most jobs to give: one by default, and never over 1000. From 1 to 1000000000.
     */
    public static PutOption count(int value) {
        return new PutOption(Words.option("count", value));
    }

    /**
     * {@return the option missed}
     *
     * @param value
     *     For a series that has fallen behind: fire once for all the times that have passed,
     *     fire for each of the last 1000, or skip a firing that is over a minute late.
     *     Default: once.
     */
    public static PutOption missed(String value) {
        return new PutOption(Words.option("missed", value));
    }

    /**
     * {@return the option state}
     *
     * @param value
     *     The state of the jobs. One of waiting, ready, leased, dead, done, cancelled, expired,
     *     purged.
     */
    public static Option state(String value) {
        return new Option(Words.option("state", value));
    }

    /**
     * {@return the option prefix}
     *
     * @param value
     *     Only those whose id, or for QUEUES whose name, starts with this. Up to 255 bytes.
     */
    public static Option prefix(String value) {
        return new Option(Words.option("prefix", value));
    }

    /**
     * {@return the option event}
     *
     * @param value
     *     Only events of this kind. One of done, failed, dead, expired, cancelled, purged,
     *     replaced, moved, revived, skipped.
     */
    public static Option event(String value) {
        return new Option(Words.option("event", value));
    }

    /**
     * {@return the option from}
     *
     * @param value
     *     Only jobs that are due or to be retried, or events, at this time or later.
     */
    public static Option from(Instant value) {
        return new Option(Words.option("from", value));
    }

    /**
     * {@return the option to}
     *
     * @param value
     *     Only those at this time or earlier.
     */
    public static Option to(Instant value) {
        return new Option(Words.option("to", value));
    }

    /**
     * {@return the option payloads}
     *
     * @param value
     *     With yes, show the payloads too. Default: no.
     */
    public static Option payloads(boolean value) {
        return new Option(Words.option("payloads", value));
    }

    /**
     * {@return the option dry-run}
     *
     * @param value
     *     With yes, change nothing, and answer as if it had been done. Default: no.
     */
    public static Option dryRun(boolean value) {
        return new Option(Words.option("dry-run", value));
    }

    /**
     * {@return the option limit}
     *
     * @param value
     *     The most entries on a page. From 1 to 10000. Default: 100.
     */
    public static Option limit(int value) {
        return new Option(Words.option("limit", value));
    }

    /**
     * {@return the option lease}
     *
     * @param value
     *     The time to answer a job in, before the attempt counts as failed. At least 1ms.
     *     Default: 30s.
     */
    public static Option lease(Duration value) {
        return new Option(Words.option("lease", value));
    }

    /**
     * {@return the option wait}
     *
     * @param value
     *     How long to wait for a job, 60s at most. Default: 0s.
     */
    public static Option wait(Duration value) {
        return new Option(Words.option("wait", value));
    }

    /**
     * {@return the option reason}
     *
     * @param value
     *     What went wrong; shown as the job's last_error. A longer text is cut. Up to 1024
     *     bytes.
     */
    public static Option reason(String value) {
        return new Option(Words.option("reason", value));
    }

    /**
     * {@return the option backoff}
     *
     * @param value
     *     The wait after a first failure, which doubles with each further one, with jitter. A
     *     list, as in 15s,15s,30s,3m, gives each wait exactly, and its last repeats. A job's
     *     own beats its queue's. At least 1ms. Default: 1s.
     */
    public static PutOption backoff(Duration... value) {
        return new PutOption(Words.option("backoff", value));
    }

    /**
     * {@return the option max-backoff}
     *
     * @param value
     *     The longest wait after a failure. At least 1ms. Default: 6h.
     */
    public static Option maxBackoff(Duration value) {
        return new Option(Words.option("max-backoff", value));
    }

    /**
     * {@return the option rate}
     *
     * @param value
     *     The most deliveries per time, evenly spaced: 100/s, 5/m or 1/10s.
     */
    public static Option rate(String value) {
        return new Option(Words.option("rate", value));
    }

    /**
     * {@return the option concurrency}
     *
     * @param value
     *     The most jobs under way at once, over all subscribers and webhooks. From 1 to
     *     1000000000.
     */
    public static Option concurrency(int value) {
        return new Option(Words.option("concurrency", value));
    }

    /**
     * {@return the option group-concurrency}
     *
     * @param value
     *     The same for each group. Groups then take turns. With 1, a group's jobs go strictly
     *     in order, also through retries. From 1 to 1000000000.
     */
    public static Option groupConcurrency(int value) {
        return new Option(Words.option("group-concurrency", value));
    }

    /**
     * {@return the option group-rate}
     *
     * @param value
     *     As rate, for each group. Groups then take turns.
     */
    public static Option groupRate(String value) {
        return new Option(Words.option("group-rate", value));
    }

    /**
     * {@return the option priority}
     *
     * @param value
     *     Among the queues of one SUB name*, a higher one is served first. From -100 to 100.
     *     Default: 0.
     */
    public static Option priority(int value) {
        return new Option(Words.option("priority", value));
    }

    /**
     * {@return the option retain}
     *
     * @param value
     *     Remember for this long how and when each job ended. GET and LIST show it, and a PUT
     *     of its id treats it as any other: by default it answers EXISTS.
     */
    public static Option retain(Duration value) {
        return new Option(Words.option("retain", value));
    }

    /**
     * {@return the option restart-grace}
     *
     * @param value
     *     Hold deliveries this long after the daemon starts, so that heartbeats can renew their
     *     timers first.
     */
    public static Option restartGrace(Duration value) {
        return new Option(Words.option("restart-grace", value));
    }

    /**
     * {@return the option on-dead}
     *
     * @param value
     *     When a job dies or expires, or a firing fails for good, put a notice of it in this
     *     queue.
     */
    public static Option onDead(String value) {
        return new Option(Words.option("on-dead", value));
    }

    /**
     * {@return the option tried}
     *
     * @param value
     *     The attempts made so far. From 0 to 1000000.
     */
    public static Option tried(int value) {
        return new Option(Words.option("tried", value));
    }

    /**
     * {@return the option retry-at}
     *
     * @param value
     *     When the next attempt is due.
     */
    public static Option retryAt(Instant value) {
        return new Option(Words.option("retry-at", value));
    }

    /**
     * {@return the option ended-at}
     *
     * @param value
     *     When the job ended.
     */
    public static Option endedAt(Instant value) {
        return new Option(Words.option("ended-at", value));
    }

    /**
     * {@return the option late}
     *
     * @param value
     *     Whether a delivery may have started, so that CANCEL must answer OK late.
     */
    public static Option late(boolean value) {
        return new Option(Words.option("late", value));
    }

    /**
     * {@return the option clock}
     *
     * @param value
     *     Whether the due time ignores steps of the wall clock, as a delay does, or follows
     *     them.
     */
    public static Option clock(String value) {
        return new Option(Words.option("clock", value));
    }

    /**
     * {@return the option start}
     *
     * @param value
     *     The series' first time, without jitter.
     */
    public static Option start(Instant value) {
        return new Option(Words.option("start", value));
    }

    /**
     * {@return the option fired}
     *
     * @param value
     *     The series' firings so far. From 0 to 1000000000.
     */
    public static Option fired(int value) {
        return new Option(Words.option("fired", value));
    }

    /**
     * {@return the option failed-firings}
     *
     * @param value
     *     Those of them that failed for good. From 0 to 1000000000.
     */
    public static Option failedFirings(int value) {
        return new Option(Words.option("failed-firings", value));
    }

    /**
     * {@return the option span}
     *
     * @param value
     *     How far to look: ahead, or for TRENDS back. At least 1ms. Default: 1h.
     */
    public static Option span(Duration value) {
        return new Option(Words.option("span", value));
    }

    /**
     * {@return the option buckets}
     *
     * @param value
     *     Into how many equal parts to cut the span. Each is whole milliseconds long. From 1 to
     *     120. Default: 60.
     */
    public static Option buckets(int value) {
        return new Option(Words.option("buckets", value));
    }

    /**
     * {@return the option drained}
     *
     * @param value
     *     With yes, show the queues that have drained lately, and whose counters are kept.
     *     Default: no.
     */
    public static Option drained(boolean value) {
        return new Option(Words.option("drained", value));
    }

    /**
     * {@return the option sort}
     *
     * @param value
     *     Show first the queues with the most jobs in a state, the oldest ready job, the
     *     greatest growth, or the worst status.
     */
    public static Option sort(String value) {
        return new Option(Words.option("sort", value));
    }

    /**
     * {@return the option having}
     *
     * @param value
     *     Only queues with jobs in this state, with growth above zero, or with a status of dead
     *     or worse.
     */
    public static Option having(String value) {
        return new Option(Words.option("having", value));
    }

    /**
     * {@return the option contains}
     *
     * @param value
     *     Only queues with this anywhere in their names, in any letter case. Up to 200 bytes.
     */
    public static Option contains(String value) {
        return new Option(Words.option("contains", value));
    }

    /**
     * {@return the option headers-held}
     *
     * @param value
     *     Whether its headers came without the webhook right, and so are sent to no URL.
     */
    public static Option headersHeld(boolean value) {
        return new Option(Words.option("headers-held", value));
    }
}
