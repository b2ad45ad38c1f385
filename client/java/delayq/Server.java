package delayq;

import delayq.Address.Line;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;

/** A daemon, or the nodes of a cluster: which to dial, what to show it, and how long to wait. */
final class Server {
    private static final Duration TIMEOUT_MIN = Duration.ofMillis(1);
    private static final Duration TIMEOUT_MAX = Duration.ofDays(1);

    private final List<Address> addresses;
    private final Duration timeout;
    private final Credentials credentials;
    private volatile int firstChoice;

    Server(String addresses, Duration timeout, Credentials credentials) {
        this.addresses = Arrays.stream(addresses.split(",", -1)).map(Address::parse).toList();
        if (timeout.compareTo(TIMEOUT_MIN) < 0 || timeout.compareTo(TIMEOUT_MAX) > 0) {
            throw new IllegalArgumentException("the timeout must be 1 ms to 1 day, not " + timeout);
        }
        this.timeout = timeout;
        this.credentials = Objects.requireNonNull(credentials, "credentials");
    }

    /** Tries each address once, for its share of the timeout. */
    Line dial() throws IOException {
        int count = addresses.size();
        int shareMs = (int) Math.max(1, timeout.toMillis() / count);
        int first = firstChoice;
        for (int tried = 1; ; tried++) {
            Address address = addresses.get((first + tried - 1) % count);
            try {
                return address.dial(credentials, shareMs);
            } catch (IOException failure) {
                moveOnFrom(address);
                if (tried == count) {
                    throw failure;
                }
            }
        }
    }

    /** Has the next dial begin at the address after this one. */
    void moveOnFrom(Address address) {
        firstChoice = (addresses.indexOf(address) + 1) % addresses.size();
    }

    Duration timeout() {
        return timeout;
    }

    /** The end of a timeout that starts now, on the clock of System.nanoTime. */
    long deadline() {
        return System.nanoTime() + timeout.toNanos();
    }

    @Override
    public String toString() {
        return addresses.stream().map(Address::toString).collect(Collectors.joining(","));
    }
}
