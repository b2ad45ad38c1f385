package delayq;

import delayq.Scheduled.Ending;
import delayq.Scheduled.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;

/**
 * A command as a value, for a client's {@code call}, {@code send} and {@code batch}. Nothing here
 * does I/O. A payload's array is read when the command is given to one of those.
 *
 * @param <T> its result
 */
public final class Command<T> {
    private static final String ID_PREFIX = UUID.randomUUID().toString().replace("-", "");
    private static final AtomicLong IDS = new AtomicLong();

    /** Whether a second one is harmless, so that it is sent again if its outcome is unknown. */
    boolean repeatable;

    /** How long the daemon may hold the reply back. */
    long waitMs;

    private final String verb;
    private final String subject;
    private final Function<String, T> decoder;
    private String options = "";
    private String ending = "";
    private byte[] payload;

    /** It gets an id as it is encoded, so each use of the command makes a job. */
    private boolean makesId;

    Command(String verb, String subject, Function<String, T> decoder, Option... given) {
        this.verb = verb;
        this.subject = subject;
        this.decoder = decoder;
        for (Option option : given) {
            options += option.words;
        }
        repeatable = Option.READING_VERBS.contains(verb);
    }

    /**
     * {@return a command that stores a job for after a delay}
     *
     * @param queue the queue
     * @param delay zero or less is at once
     * @param payload the job's content
     * @param options any that the command takes
     */
    public static Command<Scheduled> put(
            String queue, Duration delay, byte[] payload, PutOption... options) {
        return put(queue, Words.delay(delay), payload, options);
    }

    /**
     * {@return a command that stores a job for a time}
     *
     * @param queue the queue
     * @param due one that has passed is due at once
     * @param payload the job's content
     * @param options any that the command takes
     */
    public static Command<Scheduled> put(
            String queue, Instant due, byte[] payload, PutOption... options) {
        return put(queue, Words.time(due), payload, options);
    }

    /**
     * {@return a command that removes a job, and says whether that was in time}
     *
     * @param queue the queue
     * @param id the job's id
     */
    public static Command<Cancellation> cancel(String queue, String id) {
        Function<String, Cancellation> decoder =
                reply ->
                        switch (reply) {
                            case "OK" -> Cancellation.IN_TIME;
                            case "NOT_FOUND" -> Cancellation.NOT_FOUND;
                            default -> Cancellation.LATE;
                        };
        return new Command<>("CANCEL", Words.job(queue, id), decoder);
    }

    /**
     * {@return a command that gives a job a new delay and fresh attempts}
     *
     * @param queue the queue
     * @param id the job's id
     * @param delay zero or less is at once
     */
    public static Command<Optional<Scheduled>> move(String queue, String id, Duration delay) {
        return change("MOVE", queue, id, Outcome.MOVED).endingWith(Words.delay(delay), null);
    }

    /**
     * {@return a command that gives a job a new time and fresh attempts}
     *
     * @param queue the queue
     * @param id the job's id
     * @param due one that has passed is due at once
     */
    public static Command<Optional<Scheduled>> move(String queue, String id, Instant due) {
        return change("MOVE", queue, id, Outcome.MOVED).endingWith(Words.time(due), null);
    }

    /**
     * {@return a command that changes a job's options, and keeps its time}
     *
     * @param queue the queue
     * @param id the job's id
     * @param options any that the command takes
     */
    public static Command<Optional<Scheduled>> update(String queue, String id, Option... options) {
        return change("UPDATE", queue, id, Outcome.UPDATED, options);
    }

    /**
     * {@return a command that changes a job's payload and options, and keeps its time}
     *
     * @param queue the queue
     * @param id the job's id
     * @param payload the job's content
     * @param options any that the command takes
     */
    public static Command<Optional<Scheduled>> update(
            String queue, String id, byte[] payload, Option... options) {
        return update(queue, id, options).endingWith("", Objects.requireNonNull(payload));
    }

    /**
     * {@return a command that shows a job with its payload}
     *
     * @param queue the queue
     * @param id the job's id
     */
    public static Command<Optional<StoredJob>> get(String queue, String id) {
        return new Command<>(
                "GET", Words.job(queue, id), ifFound(reply -> StoredJob.of(Json.parse(reply))));
    }

    /**
     * {@return a command that stores a job with its past, as a dump showed it}
     *
     * @param queue the queue
     * @param due one that has passed is due at once
     * @param payload the job's content
     * @param options any that the command takes
     */
    public static Command<Scheduled> restore(
            String queue, Instant due, byte[] payload, Option... options) {
        return new Command<>("RESTORE", Words.queue(queue), Command::stored, options)
                .endingWith(Words.time(due), Objects.requireNonNull(payload));
    }

    /** {@return a command that shows the counters of the daemon} */
    public static Command<Map<String, Object>> stats() {
        return new Command<>("STATS", "", Json::parse);
    }

    /**
     * {@return a command that shows the counters of a queue}
     *
     * @param queue the queue
     */
    public static Command<Map<String, Object>> stats(String queue) {
        return new Command<>("STATS", Words.queue(queue), Json::parse);
    }

    /**
     * {@return a command that counts all waiting jobs by when they fall due}
     *
     * @param options any that the command takes
     */
    public static Command<Map<String, Object>> timeline(Option... options) {
        return new Command<>("TIMELINE", "", Json::parse, options);
    }

    /**
     * {@return a command that counts a queue's waiting jobs by when they fall due}
     *
     * @param queue the queue
     * @param options any that the command takes
     */
    public static Command<Map<String, Object>> timeline(String queue, Option... options) {
        return new Command<>("TIMELINE", Words.queue(queue), Json::parse, options);
    }

    /**
     * {@return a command that shows the daemon's recent rates, backlog and lateness}
     *
     * @param options any that the command takes
     */
    public static Command<Map<String, Object>> trends(Option... options) {
        return new Command<>("TRENDS", "", Json::parse, options);
    }

    /**
     * {@return a command that shows a queue's recent rates, backlog and lateness}
     *
     * @param queue the queue
     * @param options any that the command takes
     */
    public static Command<Map<String, Object>> trends(String queue, Option... options) {
        return new Command<>("TRENDS", Words.queue(queue), Json::parse, options);
    }

    /**
     * {@return a command that changes the settings that are given, and shows them all}
     *
     * @param queue the queue
     * @param options any that the command takes
     */
    public static Command<Map<String, Object>> settings(String queue, Option... options) {
        Command<Map<String, Object>> command =
                new Command<>("QUEUE", Words.queue(queue), Json::parse, options);
        command.repeatable = options.length == 0;
        return command;
    }

    /**
     * {@return a command that stops a queue's deliveries}
     *
     * @param queue the queue
     */
    public static Command<Void> pause(String queue) {
        return new Command<>("PAUSE", Words.queue(queue), reply -> null);
    }

    /**
     * {@return a command that lets a paused queue deliver again}
     *
     * @param queue the queue
     */
    public static Command<Void> resume(String queue) {
        return new Command<>("RESUME", Words.queue(queue), reply -> null);
    }

    /**
     * {@return a command that makes dead jobs ready, all or those that match, and counts them}
     *
     * @param queue the queue
     * @param options any that the command takes
     */
    public static Command<Long> revive(String queue, Option... options) {
        return new Command<>("REVIVE", Words.pattern(queue), Command::count, options);
    }

    /**
     * {@return a command that removes jobs, all or those that match, and counts them}
     *
     * @param queue the queue
     * @param options any that the command takes
     */
    public static Command<Long> purge(String queue, Option... options) {
        return new Command<>("PURGE", Words.pattern(queue), Command::count, options);
    }

    /**
     * {@return a command that leases jobs that are due} Answer each by its receipt.
     *
     * @param queue the queue
     * @param wait how long to wait for the first job
     * @param options any that the command takes
     */
    public static Command<List<Job>> take(String queue, Duration wait, Option... options) {
        Function<String, List<Job>> decoder =
                reply ->
                        Json.objects(Json.parse(reply).get("jobs")).stream()
                                .map(fields -> StoredJob.of(fields).asDelivery())
                                .toList();
        Command<List<Job>> command = new Command<>("TAKE", Words.pattern(queue), decoder, options);
        command.waitMs = wait.toMillis();
        return command.endingWith("wait=" + Words.delay(wait), null);
    }

    /**
     * {@return a command that ends a taken job as done} False if the receipt is too old.
     *
     * @param receipt the job's receipt
     */
    public static Command<Boolean> ack(String receipt) {
        return answer(receipt, Answer.ACK);
    }

    /**
     * {@return a command that answers a taken job as if its handler had thrown this}
     *
     * @param receipt the job's receipt
     * @param failure any exception, or a {@link JobFailure}
     */
    public static Command<Boolean> fail(String receipt, Throwable failure) {
        return answer(receipt, Answer.to(failure));
    }

    /**
     * {@return a command that starts a taken job's lease again}
     *
     * @param receipt the job's receipt
     */
    public static Command<Boolean> touch(String receipt) {
        return answer(receipt, Answer.TOUCH);
    }

    /** {@return a command that shows the nodes and shards of a cluster} */
    public static Command<Map<String, Object>> cluster() {
        return new Command<>("CLUSTER", "", Json::parse);
    }

    /** {@return a command that sees that the daemon answers} */
    public static Command<Void> ping() {
        return new Command<>("PING", "", reply -> null);
    }

    /** The hook may be null. */
    byte[] encode(PutHook onPut) {
        String added = "";
        if (onPut != null && verb.equals("PUT")) {
            Map<String, String> headers = new LinkedHashMap<>();
            onPut.beforePut(subject, headers);
            added = Words.option("header", headers);
        }
        String size = payload == null ? "" : " bytes=" + payload.length;
        String id = makesId ? " id=" + ID_PREFIX + IDS.incrementAndGet() : "";
        String all = options + added;
        // An empty header= clears, which means nothing to a new job.
        if (verb.equals("PUT") && all.contains(Words.NO_HEADERS)) {
            all = all.replace(Words.NO_HEADERS, "");
        }
        return Wire.command(verb + " " + subject + size + id + all + " " + ending, payload);
    }

    T decode(String reply) {
        try {
            return decoder.apply(reply);
        } catch (IndexOutOfBoundsException | IllegalArgumentException malformed) {
            throw new OutcomeUnknownException("the reply cannot be read", malformed);
        }
    }

    private Command<T> endingWith(String words, byte[] bytes) {
        ending = words;
        payload = bytes;
        return this;
    }

    private static Command<Scheduled> put(
            String queue, String when, byte[] payload, PutOption[] options) {
        boolean makesId = Arrays.stream(options).noneMatch(each -> each.words.startsWith(" id="));
        Command<Scheduled> command =
                new Command<>(
                        "PUT",
                        Words.queue(queue),
                        makesId ? Command::created : Command::stored,
                        options);
        command.makesId = makesId;
        command.repeatable = makesId;
        return command.endingWith(when, Objects.requireNonNull(payload, "payload"));
    }

    private static Command<Optional<Scheduled>> change(
            String verb, String queue, String id, Outcome done, Option... options) {
        return new Command<>(
                verb, Words.job(queue, id), ifFound(reply -> scheduled(reply, done)), options);
    }

    private static Command<Boolean> answer(String receipt, Answer answer) {
        return new Command<>(answer.verb(), Words.receipt(receipt), "OK"::equals)
                .endingWith(answer.words(), null);
    }

    private static <T> Function<String, Optional<T>> ifFound(Function<String, T> decoder) {
        return reply
                -> reply.equals("NOT_FOUND") ? Optional.empty() : Optional.of(decoder.apply(reply));
    }

    private static Long count(String reply) {
        long count = Long.parseLong(reply.split(" ")[1]);
        if (reply.endsWith(" partial")) {
            throw new OutcomeUnknownException(
                    count + " jobs were done, but a shard was away", null);
        }
        return count;
    }

    private static Scheduled stored(String reply) {
        return scheduled(reply, Outcome.CREATED);
    }

    /** Only an earlier try of the same put can have taken an id that was made for it. */
    private static Scheduled created(String reply) {
        Scheduled job = stored(reply);
        return new Scheduled(job.id(), job.due(), Outcome.CREATED, false, Optional.empty());
    }

    /** Reads "OK id due [replaced] [late]" or "EXISTS id due [ending]". */
    private static Scheduled scheduled(String reply, Outcome plain) {
        String[] words = reply.split(" ", 4);
        Instant due = Instant.ofEpochMilli(Long.parseLong(words[2]));
        String flags = words.length > 3 ? words[3] : "";
        if (words[0].equals("EXISTS")) {
            Optional<Ending> ended =
                    Optional.of(flags.toUpperCase(Locale.ROOT))
                            .filter(word -> !word.isEmpty())
                            .map(Ending::valueOf);
            return new Scheduled(words[1], due, Outcome.EXISTS, false, ended);
        }
        Outcome outcome = flags.startsWith("replaced") ? Outcome.REPLACED : plain;
        return new Scheduled(words[1], due, outcome, flags.endsWith("late"), Optional.empty());
    }
}
