package delayq;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** A daemon, or the nodes of a cluster: which to dial, what to show it, and how long to wait. */
final class Server {
    private static final Duration TIMEOUT_MIN = Duration.ofMillis(1);
    private static final Duration TIMEOUT_MAX = Duration.ofDays(1);
    // With other nodes to turn to, one that is silent for so long is left.
    private static final long DIAL_MS_MAX = 2000;
    private static final long SILENCE_MS_MAX = 3000;

    /** The address to dial first, for as long as this connection to it is open. */
    private record Choice(int place, Connection connection) {}

    final long timeoutMs;
    final long silenceMs;

    private final List<Address> addresses;
    private final Credentials credentials;
    private volatile Choice latest;

    Server(String addresses, Duration timeout, Credentials credentials) {
        this.addresses = Arrays.stream(addresses.split(",", -1)).map(Address::parse).toList();
        if (timeout.compareTo(TIMEOUT_MIN) < 0 || timeout.compareTo(TIMEOUT_MAX) > 0) {
            throw new IllegalArgumentException("the timeout must be 1 ms to 1 day, not " + timeout);
        }
        this.credentials = Objects.requireNonNull(credentials, "credentials");
        timeoutMs = timeout.toMillis();
        silenceMs = this.addresses.size() > 1 ? Math.min(timeoutMs, SILENCE_MS_MAX) : timeoutMs;
    }

    /** Tries each address once, and returns the first that has answered. */
    Connection dial() {
        int count = addresses.size();
        long limitMs = count > 1 ? Math.min(timeoutMs / count + 1, DIAL_MS_MAX) : timeoutMs;
        Choice before = latest;
        int place = before == null ? 0 : before.place() + (before.connection().isOpen() ? 0 : 1);
        List<String> failures = new ArrayList<>();
        for (; ; place++) {
            Address address = addresses.get(place % count);
            try {
                Connection connection = open(address, (int) limitMs);
                latest = new Choice(place % count, connection);
                return connection;
            } catch (IOException | RuntimeException failure) {
                if (failure instanceof RefusedException refused && !refused.isPassing()) {
                    throw refused;
                }
                boolean isWrapped =
                        failure instanceof DelayqException && failure.getCause() != null;
                Throwable cause = isWrapped ? failure.getCause() : failure;
                failures.add(address + " (" + cause + ")");
                if (failures.size() == count) {
                    String tried = String.join(", ", failures);
                    throw new NotSentException(
                            "cannot reach " + tried + "; is delayqd running there?", cause);
                }
            }
        }
    }

    /** Has the next call go to another node, if there is one. */
    void leave(Connection connection) {
        if (addresses.size() > 1) {
            connection.close();
        }
    }

    private Connection open(Address address, int limitMs) throws IOException {
        String token = credentials.token();
        Connection connection = new Connection(address, address.dial(credentials, limitMs));
        // The kernel accepts connections for a frozen daemon too, so only a reply proves anything.
        DelayqException failure =
                connection.send(token == null ? "PING" : "AUTH " + token, limitMs).join().failure();
        if (failure != null) {
            connection.abort(failure);
            throw failure;
        }
        return connection;
    }
}
