package delayq;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;

/** Turns a caller's values into words of a command, and refuses any that would not stay one. */
final class Words {
    /** An empty value in quotes, which no text that {@link #option} has quoted can hold. */
    static final String NO_HEADERS = " header=\"\"";

    private static final int QUEUE_BYTES_MAX = 200;
    private static final int ID_BYTES_MAX = 255;
    private static final int MICROSECOND_DIGITS = 6;
    private static final int NANOSECOND_DIGITS = 9;

    private Words() {}

    static String queue(String queue) {
        if (name("a queue name", queue, QUEUE_BYTES_MAX).contains("*")) {
            throw new IllegalArgumentException(
                    "a queue name cannot hold *; only a pattern may end with one");
        }
        return queue;
    }

    /** A queue name, or a prefix and a star. */
    static String pattern(String pattern) {
        if (pattern.equals("*")) {
            return pattern;
        }
        queue(pattern.endsWith("*") ? pattern.substring(0, pattern.length() - 1) : pattern);
        return pattern;
    }

    static String job(String queue, String id) {
        return queue(queue) + " " + name("an id", id, ID_BYTES_MAX);
    }

    static String receipt(String receipt) {
        return name("a receipt", receipt, Option.LINE_BYTES_MAX);
    }

    /** Each option starts with its space. */
    static String option(String key, String value) {
        if (key.equals("id") || key.equals("group")) {
            name(key, value, ID_BYTES_MAX);
        }
        refuseUnprintable(key, value);
        return " " + key + "=\"" + value.replace("\\", "\\\\").replace("\"", "\\\"") + "\"";
    }

    static String option(String key, int value) {
        return " " + key + "=" + value;
    }

    static String option(String key, boolean value) {
        return " " + key + (value ? "=yes" : "=no");
    }

    static String option(String key, Instant value) {
        return " " + key + "=" + time(value);
    }

    static String option(String key, Duration... values) {
        return Arrays.stream(values).map(Words::delay).collect(joining(",", " " + key + "=", ""));
    }

    static String option(String key, Map<String, String> headers) {
        StringBuilder words = new StringBuilder(headers.isEmpty() ? NO_HEADERS : "");
        headers.forEach(
                (name, value) -> {
                    if (name.contains(":")) {
                        throw new IllegalArgumentException("a header's name has no colon: " + name);
                    }
                    words.append(option(key, name + ": " + value));
                });
        return words.toString();
    }

    static String cleared(String key) {
        return " " + name("an option's name", key, ID_BYTES_MAX) + "=";
    }

    /** Any text at all, made fit to be the reason of a NACK. */
    static String reason(String text) {
        int[] kept =
                text.codePoints()
                        .limit(Option.REASON_BYTES_MAX)
                        .map(character -> isUnprintable(character) ? ' ' : character)
                        .toArray();
        return option("reason", new String(kept, 0, kept.length)).strip();
    }

    /** A delay that has already run out is due at once, as it is in a DelayQueue. */
    static String delay(Duration delay) {
        if (delay.getNano() == 0 && !delay.isNegative()) {
            return delay.getSeconds() + "s";
        }
        return plain(seconds(delay.getSeconds(), delay.getNano())) + "s";
    }

    static String length(String what, Duration length) {
        if (length.isNegative() || length.isZero()) {
            throw new IllegalArgumentException(what + " must be more than zero, not " + length);
        }
        return delay(length);
    }

    /** In milliseconds, so that the daemon can tell if ofEpochMilli was given seconds. */
    static String time(Instant time) {
        return "@" + plain(seconds(time.getEpochSecond(), time.getNano()).movePointRight(3)) + "ms";
    }

    /** Rounds up, so that no job is early. Decimal arithmetic cannot wrap around. */
    private static BigDecimal seconds(long whole, int nanoseconds) {
        return BigDecimal.valueOf(whole)
                .add(BigDecimal.valueOf(nanoseconds, NANOSECOND_DIGITS))
                .max(BigDecimal.ZERO)
                .setScale(MICROSECOND_DIGITS, RoundingMode.CEILING);
    }

    private static String plain(BigDecimal number) {
        return number.stripTrailingZeros().toPlainString();
    }

    private static String name(String what, String name, int bytesMax) {
        refuseUnprintable(what, name);
        if (name.contains(" ")) {
            throw new IllegalArgumentException(what + " cannot hold a space: \"" + name + "\"");
        }
        int bytes = name.getBytes(UTF_8).length;
        if (bytes == 0 || bytes > bytesMax) {
            throw new IllegalArgumentException(
                    what + " must be 1 to " + bytesMax + " bytes of UTF-8, not " + bytes);
        }
        return name;
    }

    private static void refuseUnprintable(String what, String text) {
        Objects.requireNonNull(text, what);
        for (int at = 0; at < text.length(); at = text.offsetByCodePoints(at, 1)) {
            if (isUnprintable(text.codePointAt(at))) {
                throw new IllegalArgumentException(
                        String.format(
                                "%s cannot hold a control character or half a surrogate pair:"
                                        + " U+%04X at index %d",
                                what, text.codePointAt(at), at));
            }
        }
    }

    /** Half a surrogate pair would be encoded as "?", and so would name another job. */
    private static boolean isUnprintable(int character) {
        return Character.isISOControl(character)
                || Character.getType(character) == Character.SURROGATE;
    }
}
