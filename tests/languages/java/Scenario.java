import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Runs scenarios, each named as Class.method, against the daemon in DELAYQ_SERVER, and holds what
 * they share. A scenario that leaves a thread behind that keeps the JVM alive never ends.
 */
class Scenario {
    static final int PATIENCE_S = 15;
    static final String SERVER = Objects.requireNonNull(System.getenv("DELAYQ_SERVER"));
    static final byte[] X = {'x'};

    interface Action {
        void run() throws Exception;
    }

    public static void main(String[] names) {
        Thread.setDefaultUncaughtExceptionHandler(
                (thread, failure) -> {
                    failure.printStackTrace();
                    Runtime.getRuntime().halt(1);
                });
        for (String name : names) {
            String[] parts = name.split("\\.");
            try {
                Class.forName(parts[0]).getDeclaredMethod(parts[1]).invoke(null);
            } catch (ReflectiveOperationException failure) {
                throw new AssertionError(
                        name, Objects.requireNonNullElse(failure.getCause(), failure));
            }
        }
        System.out.println("passed");
    }

    static void check(boolean condition, String what) {
        if (!condition) {
            throw new AssertionError(what);
        }
    }

    static void equal(Object expected, Object actual) {
        check(Objects.equals(expected, actual), "expected " + expected + ", got " + actual);
    }

    static void contains(String text, String part) {
        check(text.contains(part), "expected " + part + " in " + text);
    }

    static <T extends Exception> T fails(Class<T> type, Action action) {
        try {
            action.run();
        } catch (Exception failure) {
            if (type.isInstance(failure)) {
                return type.cast(failure);
            }
            throw new AssertionError("expected " + type, failure);
        }
        throw new AssertionError("expected " + type + ", but it worked");
    }

    static <T> T next(BlockingQueue<T> events) throws InterruptedException {
        return Objects.requireNonNull(events.poll(PATIENCE_S, TimeUnit.SECONDS), "nothing came");
    }

    static void await(CountDownLatch event) throws InterruptedException {
        check(event.await(PATIENCE_S, TimeUnit.SECONDS), "the event never came");
    }

    static Socket dial() throws IOException {
        return new Socket("127.0.0.1", Integer.parseInt(SERVER.split(":")[1]));
    }

    /** Asks the daemon, past the client under test. */
    static String ask(String command) throws IOException {
        try (Socket socket = dial()) {
            socket.setSoTimeout(PATIENCE_S * 1000);
            socket.getOutputStream().write((command + "\r\n").getBytes(UTF_8));
            return new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8))
                    .readLine();
        }
    }

    /** Asks until the reply holds the part. */
    static String askUntil(String command, String part) throws Exception {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_S);
        String reply = ask(command);
        while (!reply.contains(part) && System.nanoTime() < deadline) {
            Thread.sleep(5);
            reply = ask(command);
        }
        contains(reply, part);
        return reply;
    }

    /** Has test_java.c do something to the daemon, and returns when it has. */
    static void request(String what) throws IOException {
        System.out.println(what);
        check(System.in.read() == '\n', "no answer to " + what);
    }
}
