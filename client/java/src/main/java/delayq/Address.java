package delayq;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.WritableByteChannel;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/** Where one daemon listens, and how a socket to it is opened. With port 0, the host is a path. */
record Address(boolean isTls, String host, int port) {
    private static final Pattern FORM =
            Pattern.compile("(tls://)?(\\[[^\\]\\s]+\\]|[\\w.-]+):(\\d{1,5})");
    private static final String UNIX = "unix:";
    private static final int PORT_MAX = 65535;

    /** The socket is the one beneath TLS, since closing that never waits for a stuck write. */
    record Line(Closeable socket, ReadableByteChannel input, WritableByteChannel output) {}

    static Address parse(String written) {
        String address = written.strip();
        if (address.startsWith(UNIX) && !address.equals(UNIX)) {
            return new Address(false, address.substring(UNIX.length()), 0);
        }
        Matcher parts = FORM.matcher(address);
        int port = parts.matches() ? Integer.parseInt(parts.group(3)) : 0;
        if (port == 0 || port > PORT_MAX) {
            throw new IllegalArgumentException(
                    "the server must be HOST:PORT, tls://HOST:PORT or unix:PATH, such as"
                            + " 127.0.0.1:7733 or [::1]:7733, or several with commas between");
        }
        return new Address(parts.group(1) != null, parts.group(2), port);
    }

    /** Looks the host up each time, since a daemon can come back at another address. */
    Line dial(Credentials credentials, int timeoutMs) throws IOException {
        if (port == 0) {
            SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(host));
            return new Line(channel, channel, channel);
        }
        SocketChannel channel = SocketChannel.open();
        try {
            Socket socket = channel.socket();
            socket.setTcpNoDelay(true);
            socket.setKeepAlive(true);
            socket.connect(new InetSocketAddress(host, port), timeoutMs);
            if (!isTls) {
                return new Line(channel, channel, channel);
            }
            socket.setSoTimeout(timeoutMs);
            Socket top = shakeHands(socket, credentials);
            socket.setSoTimeout(0);
            return new Line(
                    channel,
                    Channels.newChannel(top.getInputStream()),
                    Channels.newChannel(top.getOutputStream()));
        } catch (IOException | RuntimeException failure) {
            channel.close();
            throw failure;
        }
    }

    @Override
    public String toString() {
        return port == 0 ? UNIX + host : (isTls ? "tls://" : "") + host + ":" + port;
    }

    private Socket shakeHands(Socket socket, Credentials credentials) throws IOException {
        SSLSocket secure = (SSLSocket) credentials.tls().createSocket(socket, host, port, true);
        SSLParameters parameters = secure.getSSLParameters();
        // Without this, a certificate for any name would do.
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        secure.setSSLParameters(parameters);
        secure.startHandshake();
        return secure;
    }
}
