package delayq;

import delayq.Address.Line;
import delayq.Wire.Delivery;
import delayq.Wire.Reply;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

/**
 * One socket, with a thread that writes and a thread that reads. Commands from any number of
 * threads are pipelined, and no caller ever blocks on the socket itself. Once broken it stays so.
 */
final class Connection {
    private static final int WRITE_BUFFER_BYTES = 64 * 1024;

    private record Call(byte[] command, long deadline, CompletableFuture<Reply> reply) {}

    private final Server server;
    private final Line line;
    private final CompletableFuture<Exception> broken = new CompletableFuture<>();

    // Guarded by this. A call moves from unsent to unanswered before its first byte is written,
    // which is what tells "not sent" from "outcome unknown". Replies complete outside the lock.
    private final Deque<Call> unsent = new ArrayDeque<>();
    private final Deque<Call> unanswered = new ArrayDeque<>();
    private boolean accepting = true;

    Connection(Server server) {
        this.server = server;
        try {
            line = server.dial();
        } catch (IOException failure) {
            throw new NotSentException(
                    "cannot reach " + server + " (" + failure + "); is delayqd running there?",
                    failure);
        }
    }

    /** The consumer runs on the reading thread, and must not block. */
    void start(Consumer<Delivery> deliveries) {
        spawn("writer", this::writeCalls);
        spawn("reader", () -> readFrames(deliveries));
    }

    /** Completes, with the cause, when the connection ends. */
    CompletableFuture<Exception> broken() {
        return broken;
    }

    synchronized boolean isOpen() {
        return accepting;
    }

    /** Never blocks. What is chained to the reply runs on the reading thread. */
    CompletableFuture<Reply> send(byte[] command) {
        return enqueue(command).reply();
    }

    /** Sends a command, and waits for its reply until the timeout. */
    Reply call(byte[] command) {
        Call call = enqueue(command);
        try {
            return await(call).unlessRefused();
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
            throw withdraw(call)
                    ? new NotSentException("the thread was interrupted", interrupt)
                    : new OutcomeUnknownException("the thread was interrupted", interrupt);
        } catch (ExecutionException failure) {
            // It was made on another thread, whose stack would tell the caller nothing.
            throw (DelayqException) failure.getCause().fillInStackTrace();
        }
    }

    /** For those who send without waiting: breaks the connection if a reply is overdue. */
    void abortIfStalled() {
        Call oldest;
        synchronized (this) {
            oldest = unanswered.peekFirst();
        }
        if (oldest != null && System.nanoTime() - oldest.deadline() > 0) {
            abortAsStalled();
        }
    }

    /** Takes no more commands, waits for the replies that are owed, and closes the socket. */
    void close() {
        Call last;
        synchronized (this) {
            accepting = false;
            last = unsent.isEmpty() ? unanswered.peekLast() : unsent.peekLast();
        }
        try {
            if (last != null) {
                await(last);
            }
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException failure) {
            // Whoever made that call is told.
        }
        abort(new IOException("the client was closed"));
    }

    /** Closes, so that the next connection goes to another node if there is one. */
    void leave() {
        server.moveOnFrom(line.address());
        close();
    }

    private synchronized Call enqueue(byte[] command) {
        Call call = new Call(command, server.deadline(), new CompletableFuture<>());
        if (accepting) {
            unsent.add(call);
            notifyAll();
        } else {
            call.reply().completeExceptionally(new NotSentException(server + " is gone", null));
        }
        return call;
    }

    private synchronized boolean withdraw(Call call) {
        return unsent.remove(call);
    }

    private Reply await(Call call) throws InterruptedException, ExecutionException {
        try {
            return call.reply().get(call.deadline() - System.nanoTime(), TimeUnit.NANOSECONDS);
        } catch (TimeoutException overdue) {
            // Replies come in order, so every later call is stuck too.
            abortAsStalled();
            return call.reply().get();
        }
    }

    private void abortAsStalled() {
        abort(new SocketTimeoutException("no reply in " + server.timeout().toMillis() + " ms"));
    }

    private void abort(Exception cause) {
        List<Call> safe;
        List<Call> unknown;
        synchronized (this) {
            if (accepting) {
                server.moveOnFrom(line.address());
            }
            accepting = false;
            safe = List.copyOf(unsent);
            unknown = List.copyOf(unanswered);
            unsent.clear();
            unanswered.clear();
            notifyAll();
        }
        try {
            line.socket().close();
        } catch (IOException failure) {
            cause.addSuppressed(failure);
        }
        String reason = line.address() + ": " + cause.getMessage();
        for (Call call : safe) {
            call.reply().completeExceptionally(new NotSentException(reason, cause));
        }
        for (Call call : unknown) {
            call.reply().completeExceptionally(new OutcomeUnknownException(reason, cause));
        }
        broken.complete(cause);
    }

    private void writeCalls() throws IOException, InterruptedException {
        OutputStream output = new BufferedOutputStream(line.output(), WRITE_BUFFER_BYTES);
        while (awaitUnsent()) {
            for (Call call = takeUnsent(); call != null; call = takeUnsent()) {
                output.write(call.command());
            }
            output.flush();
        }
    }

    private synchronized boolean awaitUnsent() throws InterruptedException {
        while (unsent.isEmpty() && accepting) {
            wait();
        }
        return !unsent.isEmpty();
    }

    private synchronized Call takeUnsent() {
        Call call = unsent.poll();
        if (call != null) {
            unanswered.add(call);
        }
        return call;
    }

    private void readFrames(Consumer<Delivery> deliveries) throws IOException {
        while (true) {
            Wire.Frame frame = line.input().read();
            if (frame instanceof Reply reply) {
                takeUnanswered(reply).reply().complete(reply);
            } else {
                deliveries.accept((Delivery) frame);
            }
        }
    }

    private synchronized Call takeUnanswered(Reply reply) throws ProtocolException {
        if (unanswered.isEmpty()) {
            // A daemon that turns a connection away says why.
            reply.unlessRefused();
            throw new ProtocolException("a reply came that no command had asked for");
        }
        return unanswered.remove();
    }

    private interface Loop {
        void run() throws IOException, InterruptedException;
    }

    private void spawn(String role, Loop loop) {
        Runnable guarded =
                () -> {
                    try {
                        loop.run();
                    } catch (IOException | InterruptedException | RuntimeException failure) {
                        abort(failure);
                    }
                };
        Thread thread = new Thread(guarded, "delayq-" + role);
        thread.setDaemon(true);
        thread.start();
    }
}
