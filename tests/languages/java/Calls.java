import static delayq.PutOption.id;
import static java.time.Duration.ofHours;

import delayq.*;
import delayq.Scheduled.Outcome;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;

/** Put, cancel and move, when nothing breaks. */
final class Calls extends Scenario {
    static final Instant FAR = Instant.parse("2100-01-01T00:00:00Z");

    static Scheduled live(Instant due, Outcome outcome) {
        return new Scheduled("late", due, outcome, false, Optional.empty());
    }

    static void putCancelMove() throws Exception {
        try (DelayqClient client = DelayqClient.connect()) {
            Scheduled first = client.put("q", FAR, X, id("late"));
            equal(live(FAR, Outcome.CREATED), first);
            Instant sooner = FAR.minusSeconds(1);
            Scheduled kept = live(FAR, Outcome.EXISTS);
            equal(kept, client.put("q", sooner, X, id("late")));
            equal(kept, client.put("q", sooner, X, id("late"), PutOption.REPLACE_IF_LATER));
            equal(
                    live(sooner, Outcome.REPLACED),
                    client.put("q", sooner, X, id("late"), PutOption.REPLACE));
            equal(
                    Optional.of(live(FAR, Outcome.MOVED)),
                    client.move("q", "late", FAR));

            Instant before = Instant.now().truncatedTo(ChronoUnit.SECONDS);
            Instant due = client.move("q", "late", ofHours(2)).orElseThrow().due();
            equal(120L, Duration.between(before, due).toMinutes());
            equal(Cancellation.IN_TIME, client.cancel("q", "late"));
            equal(Cancellation.NOT_FOUND, client.cancel("q", "late"));
            equal(Optional.empty(), client.move("q", "late", FAR));

            contains(ask("GET q " + client.put("q", ofHours(1), X).id()), "\"payload\":\"x\"");
        }
    }

    static void retainedIdSaysHowItsJobEnded() throws Exception {
        try (DelayqClient client = DelayqClient.connect()) {
            ask("QUEUE kept retain=1h");
            client.put("kept", FAR, X, id("a"));
            client.cancel("kept", "a");
            Scheduled again = client.put("kept", FAR, X, id("a"));
            equal(Outcome.EXISTS, again.outcome());
            equal(Optional.of(Scheduled.Ending.CANCELLED), again.ended());
        }
    }

    static void times() throws Exception {
        try (DelayqClient client = DelayqClient.connect()) {
            client.put("times", FAR.plusNanos(1), X, id("up"));
            contains(ask("GET times up"), "2100-01-01T00:00:00.000001Z");
            Action wrongUnit = () -> client.put("times", Instant.ofEpochMilli(1803936600), X);
            contains(fails(RefusedException.class, wrongUnit).getMessage(), "is in 1970");
            Action wrongPlace = () -> client.put("times", Duration.ofMillis(1803936600123L), X);
            contains(fails(RefusedException.class, wrongPlace).getMessage(), "a Unix time");
            client.put("times", Duration.ofSeconds(-5), X);
            client.put("times", Duration.ofNanos(1), X);
            client.put("times", Instant.MIN, X);
            askUntil("STATS times", "\"ready\":3,");

            Duration forever = ChronoUnit.FOREVER.getDuration();
            equal("range",
                    fails(RefusedException.class, () -> client.put("times", forever, X)).code());
            equal("range",
                    fails(RefusedException.class, () -> client.put("times", Instant.MAX, X)).code());
        }
    }

    static void options() throws Exception {
        try (DelayqClient client = DelayqClient.connect()) {
            client.put("o", FAR, X, id("a"), PutOption.attempts(3), PutOption.expires(ofHours(1)),
                    PutOption.every(ofHours(2)));
            String job = ask("GET o a");
            contains(job, "\"max_attempts\":3");
            contains(job, "\"expires\":\"1h\"");
            contains(job, "\"every\":\"2h\"");

            client.put("o", FAR, X, id("b"), PutOption.cron("30 9 * * *", ZoneId.of("Asia/Tokyo")));
            contains(ask("GET o b"), "\"tz\":\"Asia/Tokyo\"");
            client.put("o", FAR, X, id("c"), PutOption.cron("30 9 * * *", ZoneOffset.UTC));
            contains(ask("GET o c"), "\"cron\":\"30 9 * * *\"");

            // The test allows this address, and the job is never due.
            URI url = URI.create("http://" + SERVER + "/hook");
            client.put("o", FAR, X, id("d"), PutOption.url(url), PutOption.type("a/b; c=\"d\""));
            contains(ask("GET o d"), "\"url\":\"" + url + "\"");
            contains(ask("GET o d"), "\"type\":\"a/b; c=\\\"d\\\"\"");
            RefusedException refused =
                    fails(RefusedException.class,
                            () -> client.put("o", FAR, X, PutOption.endpoint("nowhere")));
            contains(refused.getMessage(), "nowhere");
        }
    }

    static void badInput() throws Exception {
        try (DelayqClient client = DelayqClient.connect()) {
            client.put("bad", FAR, X, id("a"));
            Class<IllegalArgumentException> illegal = IllegalArgumentException.class;
            for (String word : List.of("", "a b", "a\tb", "a\r\nPURGE", "a\n", "a\0", "a\u007f",
                    "a\u0085", "a\ud800", "é".repeat(128))) {
                fails(illegal, () -> client.put(word, FAR, X));
                fails(illegal, () -> client.put("bad", FAR, X, id(word)));
                fails(illegal, () -> client.cancel("bad", word));
                fails(illegal, () -> client.cancel(word, "a"));
                fails(illegal, () -> client.move("bad", word, FAR));
                fails(illegal, () -> client.subscribe(word, Runnable::run, 1, job -> {}));
            }
            fails(illegal, () -> client.put("bad*", FAR, X));
            fails(illegal, () -> PutOption.type("a/b\r\nPURGE bad"));
            fails(illegal, () -> client.put("bad", FAR, new byte[(4 << 20) + 1]));
            fails(illegal, () -> DelayqClient.connect("no-port"));
            fails(RefusedException.class,
                    () -> client.subscribe("bad", Runnable::run, 0, job -> {}));
            equal("too_big",
                    fails(RefusedException.class, () -> client.put("bad", FAR, new byte[2 << 20]))
                            .code());
            contains(ask("STATS bad"), "\"waiting\":1,");

            for (String word : List.of("\"a\"", "a\\", "id=b", "订单😀", "x".repeat(255))) {
                equal(word, client.put("bad", FAR, X, id(word)).id());
                equal(Cancellation.IN_TIME, client.cancel("bad", word));
            }
        }
    }
}
