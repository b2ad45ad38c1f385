import java.time.Duration;
import java.time.Instant;
import java.time.Period;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Date;
import java.util.List;
import java.util.TimeZone;

class Print {
    static void print(String expected, Object value) {
        System.out.println(expected + "\t" + value);
    }

    public static void main(String[] arguments) {
        for (var millis : List.of(1803936600000L, 1803936615250L)) {
            var instant = Instant.ofEpochMilli(millis);
            var exact = "instant " + millis * 1000;
            var whole = "instant " + millis / 1000 * 1000000;
            print(exact, instant);
            for (var zone : List.of("UTC", "Europe/Paris", "Asia/Kathmandu", "GMT-03:00")) {
                var time = instant.atZone(ZoneId.of(zone));
                var local = time.toLocalDateTime();
                print(exact, time);
                print(exact, time.toOffsetDateTime());
                print(whole, DateTimeFormatter.RFC_1123_DATE_TIME.format(time));
                var shown = "local " + local.toInstant(ZoneOffset.UTC).toEpochMilli() * 1000;
                print(shown, local);
                TimeZone.setDefault(TimeZone.getTimeZone(zone));
                print(shown, new java.sql.Timestamp(millis));
                print(zone.contains("/") ? "*is an abbreviation*" : whole, new Date(millis));
            }
            print("*write @" + millis + "ms", millis);
        }
        for (var nanos : List.of(0L, 1L, 1500000000L, 1800000000000L, 93784500000000L)) {
            print("delay " + (nanos + 999) / 1000, Duration.ofNanos(nanos));
        }
        print("*negative*", Duration.ofMinutes(-5));
        print("delay 1209600000000", Period.ofWeeks(2));
        print("*months or years*", Period.ofMonths(1));
        print("*months or years*", Period.of(1, 0, 3));
    }
}
