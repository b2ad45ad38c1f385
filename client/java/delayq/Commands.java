package delayq;

import delayq.Wire.Reply;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** The connection that a client's threads share, made again whenever it has broken. */
final class Commands {
    private final Server server;
    private final Lock dialling = new ReentrantLock();
    private volatile Connection connection;
    private volatile boolean closed;

    Commands(Server server) {
        this.server = server;
        connection = dial();
    }

    static IllegalStateException closedClient() {
        return new IllegalStateException("the client is closed");
    }

    /** Tries again, until the timeout, only while the command has surely not run. */
    Reply call(byte[] command) {
        long deadline = server.deadline();
        Backoff backoff = new Backoff();
        try {
            while (true) {
                Connection current = null;
                try {
                    current = connected(deadline);
                    return current.call(command);
                } catch (NotSentException | RefusedException failure) {
                    if (failure instanceof RefusedException refused) {
                        if (current == null || !refused.code().equals("unavailable")) {
                            throw refused;
                        }
                        current.leave();
                    }
                    long leftMs = TimeUnit.NANOSECONDS.toMillis(deadline - System.nanoTime());
                    if (leftMs <= 0) {
                        throw failure;
                    }
                    Thread.sleep(Math.min(backoff.nextMs(), leftMs));
                }
            }
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
            throw new NotSentException("the thread was interrupted", interrupt);
        }
    }

    void close() {
        closed = true;
        dialling.lock();
        try {
            connection.close();
        } finally {
            dialling.unlock();
        }
    }

    private Connection connected(long deadline) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        Connection current = connection;
        if (current.isOpen()) {
            return current;
        }
        if (!dialling.tryLock(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
            throw new NotSentException("cannot reach " + server + " in time", null);
        }
        try {
            if (closed) {
                throw closedClient();
            }
            if (!connection.isOpen()) {
                connection = dial();
            }
            return connection;
        } finally {
            dialling.unlock();
        }
    }

    private Connection dial() {
        Connection fresh = new Connection(server);
        fresh.start(
                delivery -> {
                    throw new IllegalStateException("a job came without a subscription");
                });
        return fresh;
    }
}
