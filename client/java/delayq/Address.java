package delayq;

import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.Socket;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;

/** Where one daemon listens, and how a connection to it is opened. */
record Address(boolean isTls, String host, int port) {
    private static final Pattern FORM =
            Pattern.compile("(tls://)?(\\[[^\\]\\s]+\\]|[\\w.-]+):(\\d{1,5})");
    private static final int PORT_MAX = 65535;

    /** The socket is the one beneath TLS, since closing that never waits for a stuck write. */
    record Line(Address address, Socket socket, Wire input, OutputStream output) {}

    static Address parse(String written) {
        Matcher parts = FORM.matcher(written.strip());
        int port = parts.matches() ? Integer.parseInt(parts.group(3)) : 0;
        if (port == 0 || port > PORT_MAX) {
            throw new IllegalArgumentException(
                    "the server must be HOST:PORT or tls://HOST:PORT, such as 127.0.0.1:7733 or"
                            + " [::1]:7733, or several of those with commas between");
        }
        return new Address(parts.group(1) != null, parts.group(2), port);
    }

    /** Looks the host up each time, since a daemon can come back at another address. */
    Line dial(Credentials credentials, int timeoutMs) throws IOException {
        Socket socket = new Socket();
        try {
            socket.setTcpNoDelay(true);
            socket.setKeepAlive(true);
            socket.setSoTimeout(timeoutMs);
            socket.connect(new InetSocketAddress(host, port), timeoutMs);
            Socket top = isTls ? shakeHands(socket, credentials) : socket;
            Line line =
                    new Line(this, socket, new Wire(top.getInputStream()), top.getOutputStream());
            if (credentials.token() != null) {
                show(credentials.token(), line);
            }
            socket.setSoTimeout(0);
            return line;
        } catch (IOException | RuntimeException failure) {
            socket.close();
            throw failure;
        }
    }

    @Override
    public String toString() {
        return (isTls ? "tls://" : "") + host + ":" + port;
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

    private static void show(String token, Line line) throws IOException {
        line.output().write(Wire.command("AUTH " + token));
        if (!(line.input().read() instanceof Wire.Reply reply)) {
            throw new ProtocolException("a job came without a subscription");
        }
        reply.unlessRefused();
    }
}
