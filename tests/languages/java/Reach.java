import static delayq.PutOption.id;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ZERO;

import delayq.*;
import java.io.*;
import java.net.*;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.*;

/** Tokens, TLS and lists of servers. */
final class Reach extends Scenario {
    static final Duration PATIENCE = Duration.ofSeconds(PATIENCE_S);

    static void tokenAndTls() throws Exception {
        BlockingQueue<Job> jobs = new LinkedBlockingQueue<>();
        try (DelayqClient client = DelayqClient.connect()) {
            client.subscribe("q", Runnable::run, 1, jobs::add);
            client.put("q", ZERO, new byte[1024 * 1024]);
            equal(1024 * 1024, next(jobs).payload().length);
        }
    }

    static void wrongCredentials() throws Exception {
        Credentials right = Credentials.fromEnvironment();
        Credentials wrong = right.withToken("bbbbbbbbbbbbbbbbbbbbbbbb\n");
        equal("auth", fails(RefusedException.class, () -> connect(SERVER, wrong)).code());
        contains(
                fails(NotSentException.class, () -> connect(SERVER, Credentials.NONE)).getMessage(),
                "certification path");
        String otherName = SERVER.replace("127.0.0.1", "localhost");
        contains(
                fails(NotSentException.class, () -> connect(otherName, right)).getMessage(),
                "matching localhost");
        String injected =
                fails(IllegalArgumentException.class, () -> right.withToken("secret\nPURGE q"))
                        .getMessage();
        check(!injected.contains("secret"), injected);
        fails(IllegalArgumentException.class, () -> right.withCaFile(Path.of("/dev/null")));
    }

    static void movesOnFromASilentServer() throws Exception {
        try (ServerSocket silent = listen();
                DelayqClient client =
                        DelayqClient.connect(before(silent), Duration.ofMillis(500))) {
            equal(Cancellation.NOT_FOUND, client.cancel("reach", "none"));
        }
    }

    static void movesOnFromAnUnavailableServer() throws Exception {
        try (ServerSocket node = listen();
                DelayqClient client = DelayqClient.builder().server(before(node)).build()) {
            CompletableFuture<Scheduled> put = client.send(Command.put("reach", ZERO, X, id("a")));
            Socket peer = node.accept();
            BufferedReader lines =
                    new BufferedReader(new InputStreamReader(peer.getInputStream(), UTF_8));
            equal("PING", lines.readLine());
            peer.getOutputStream().write("OK\r\n".getBytes(UTF_8));
            contains(lines.readLine(), "PUT reach");
            peer.getOutputStream().write("ERR unavailable no owner\r\n".getBytes(UTF_8));
            equal(Scheduled.Outcome.CREATED, put.get().outcome());
            contains(ask("GET reach a"), "\"ready\"");
        }
    }

    static void passesOverAClosedPort() throws Exception {
        // Bound, so that the port is the test's own, but not listening.
        try (Socket closed = new Socket()) {
            closed.bind(new InetSocketAddress("127.0.0.1", 0));
            String servers = "127.0.0.1:" + closed.getLocalPort() + ", " + SERVER;
            try (DelayqClient client = DelayqClient.connect(servers)) {
                equal(Cancellation.NOT_FOUND, client.cancel("reach", "none"));
            }
        }
    }

    private static DelayqClient connect(String server, Credentials credentials) {
        return DelayqClient.connect(server, PATIENCE, credentials);
    }

    private static ServerSocket listen() throws IOException {
        return new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"));
    }

    private static String before(ServerSocket first) {
        return "127.0.0.1:" + first.getLocalPort() + "," + SERVER;
    }
}
