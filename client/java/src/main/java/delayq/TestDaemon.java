package delayq;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A throwaway daemon whose clock stands still until a test moves it. Open it in a try statement, or
 * in a field that the test runner closes.
 */
public final class TestDaemon implements AutoCloseable {
    private static final Pattern LISTENING = Pattern.compile("listening on (127\\.0\\.0\\.1:\\d+)");

    private final Process process;
    private final String address;
    private final DelayqClient client;

    /**
     * Starts the {@code delayqd} of the PATH on a free port.
     *
     * @throws IOException if it does not start
     */
    public TestDaemon() throws IOException {
        ProcessBuilder builder =
                new ProcessBuilder(
                        "delayqd", "--test-clock", "--stop-grace", "0s", "--listen", "127.0.0.1:0");
        builder.environment().keySet().removeIf(name -> name.startsWith("DELAYQD_"));
        process = builder.start();
        BufferedReader log = process.errorReader();
        StringBuilder text = new StringBuilder();
        Matcher found = LISTENING.matcher(text);
        while (!found.reset().find()) {
            String line = log.readLine();
            if (line == null) {
                throw new IOException("delayqd did not start: " + text);
            }
            text.append(line).append('\n');
        }
        Threads.BLOCKING.submit(() -> log.transferTo(Writer.nullWriter()));
        address = found.group(1);
        client = DelayqClient.connect(address);
    }

    /** {@return where it listens, as HOST:PORT} */
    public String address() {
        return address;
    }

    /** {@return a client of it, which is closed with it} */
    public DelayqClient client() {
        return client;
    }

    /**
     * Moves the clock on, and waits until all that fell due on the way is ready.
     *
     * @param duration how far
     * @return the new time
     */
    public Instant advance(Duration duration) {
        Command<Map<String, Object>> command =
                new Command<>("ADVANCE", Words.delay(duration), Json::parse);
        return Instant.parse((String) client.call(command).get("now"));
    }

    @Override
    public void close() {
        client.close();
        process.destroy();
        process.onExit().join();
    }
}
