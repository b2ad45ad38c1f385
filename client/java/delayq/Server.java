package delayq;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where the daemon is, and how long to wait for it. */
record Server(String host, int port, Duration timeout) {
    private static final Pattern ADDRESS =
            Pattern.compile("(\\[[^\\]\\s]+\\]|[\\w.-]+):(\\d{1,5})");
    private static final int PORT_MAX = 65535;
    private static final Duration TIMEOUT_MIN = Duration.ofMillis(1);
    private static final Duration TIMEOUT_MAX = Duration.ofDays(1);

    static Server parse(String address, Duration timeout) {
        Matcher parts = ADDRESS.matcher(address.strip());
        int port = parts.matches() ? Integer.parseInt(parts.group(2)) : 0;
        if (port == 0 || port > PORT_MAX) {
            throw new IllegalArgumentException(
                    "the server must be HOST:PORT, such as 127.0.0.1:7733 or [::1]:7733");
        }
        if (timeout.compareTo(TIMEOUT_MIN) < 0 || timeout.compareTo(TIMEOUT_MAX) > 0) {
            throw new IllegalArgumentException("the timeout must be 1 ms to 1 day, not " + timeout);
        }
        return new Server(parts.group(1), port, timeout);
    }

    /** Looks the host up each time, since a daemon can come back at another address. */
    Socket dial() throws IOException {
        Socket socket = new Socket();
        try {
            socket.setTcpNoDelay(true);
            socket.setKeepAlive(true);
            socket.connect(new InetSocketAddress(host, port), (int) timeout.toMillis());
            return socket;
        } catch (IOException failure) {
            socket.close();
            throw failure;
        }
    }

    /** The end of a timeout that starts now, on the clock of System.nanoTime. */
    long deadline() {
        return System.nanoTime() + timeout.toNanos();
    }

    @Override
    public String toString() {
        return host + ":" + port;
    }
}
