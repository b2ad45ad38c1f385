import static java.nio.charset.StandardCharsets.UTF_8;

import delayq.*;
import java.io.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;

/** The driver on the Java client. See ../drivers.h. */
final class Driver {
    static final HexFormat HEX = HexFormat.of();

    static byte[] bytes(String word) {
        return HEX.parseHex(word.substring(1));
    }

    static String text(String word) {
        return new String(bytes(word), UTF_8);
    }

    static void handle(Job job, File gate) throws Exception {
        System.out.println("start x" + HEX.formatHex(job.id().getBytes(UTF_8)) + " " + job.attempt()
                + " x" + HEX.formatHex(job.payload()));
        while (Set.of("hold", "block").contains(job.text()) && !gate.exists()) {
            Thread.sleep(5);
        }
        switch (job.text()) {
            case "fail" -> throw new IOException("no\r\nQUIT");
            case "retry" -> throw JobFailure.retryAfter(Duration.ofHours(1), "");
            case "snooze" -> throw JobFailure.snooze(Duration.ofHours(1));
            case "give-up" -> throw JobFailure.permanent("never");
            default -> {}
        }
    }

    static String call(DelayqClient client, String[] words) {
        try {
            if (words[0].equals("cancel")) {
                client.cancel(text(words[1]), text(words[2]));
                return "ok";
            }
            List<PutOption> options = new ArrayList<>();
            if (!words[2].equals("-")) {
                options.add(Option.id(text(words[2])));
            }
            if (!words[4].equals("-")) {
                options.add(Option.group(text(words[4])));
            }
            client.put(text(words[1]), Duration.ZERO, bytes(words[3]),
                    options.toArray(new PutOption[0]));
            return "ok";
        } catch (IllegalArgumentException failure) {
            return "invalid";
        } catch (RefusedException failure) {
            return "refused " + failure.code();
        } catch (DelayqException failure) {
            return failure instanceof NotSentException ? "not-sent" : "unknown";
        }
    }

    public static void main(String[] arguments) throws IOException {
        Duration timeout = Duration.ofMillis(Long.parseLong(arguments[0]));
        ExecutorService pool = Executors.newCachedThreadPool();
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        try (DelayqClient client = DelayqClient.builder().timeout(timeout).build()) {
            Subscription worker = null;
            for (String line; (line = lines.readLine()) != null; ) {
                String[] words = line.split(" ");
                if (words[0].equals("work")) {
                    worker = client.subscribe(words[1], pool, Integer.parseInt(words[2]),
                            Duration.ofMillis(Long.parseLong(words[3])),
                            job -> handle(job, new File(arguments[1])));
                } else if (words[0].equals("stop")) {
                    worker.close();
                    System.out.println("stopped");
                } else {
                    System.out.println(words[0] + " " + call(client, words));
                }
            }
        }
        pool.shutdown();
    }
}
