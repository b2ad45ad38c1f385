import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;

/** Stands between a client and the daemon, to hold back what the daemon says or cut the line. */
final class Relay implements AutoCloseable {
    private final ServerSocket listener =
            new ServerSocket(0, 50, InetAddress.getByName("127.0.0.1"));
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final Semaphore replies = new Semaphore(1, true);

    Relay() throws IOException {
        untilClosed(
                () -> {
                    while (true) {
                        Socket client = listener.accept();
                        Socket daemon = Scenario.dial();
                        sockets.addAll(List.of(client, daemon));
                        untilClosed(() -> copy(client, daemon, new Semaphore(1)));
                        untilClosed(() -> copy(daemon, client, replies));
                    }
                });
    }

    String address() {
        return "127.0.0.1:" + listener.getLocalPort();
    }

    int connectionsMade() {
        return sockets.size() / 2;
    }

    void holdReplies() {
        replies.acquireUninterruptibly();
    }

    void passReplies() {
        replies.release();
    }

    void cut() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        cut();
    }

    private static void copy(Socket from, Socket to, Semaphore gate) throws IOException {
        try (from; to) {
            byte[] bytes = new byte[4096];
            for (int size; (size = from.getInputStream().read(bytes)) > 0; ) {
                gate.acquireUninterruptibly();
                gate.release();
                to.getOutputStream().write(bytes, 0, size);
            }
        }
    }

    private static void untilClosed(Scenario.Action action) {
        Thread thread =
                new Thread(
                        () -> {
                            try {
                                action.run();
                            } catch (Exception closed) {
                                // A closed socket is how each of the relay's threads ends.
                            }
                        });
        thread.setDaemon(true);
        thread.start();
    }
}
