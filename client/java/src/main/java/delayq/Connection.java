package delayq;

import delayq.Address.Line;
import delayq.Wire.Delivery;
import delayq.Wire.Outcome;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/**
 * One socket, with a thread that writes and a thread that reads. Commands from any number of
 * threads are pipelined, and no caller ever blocks on the socket itself. Once broken it stays so.
 */
final class Connection {
    private static final int WRITE_BUFFER_BYTES = 64 * 1024;

    private record Pending(
            int size,
            List<Outcome> outcomes,
            CompletableFuture<List<Outcome>> answered,
            Future<?> timer) {}

    /** Completes, with the cause, once the connection has ended and every command has failed. */
    final CompletableFuture<Exception> broken = new CompletableFuture<>();

    /** It runs on the reading thread, and must not block. */
    volatile Consumer<Delivery> onJob = delivery -> {};

    private final Address address;
    private final Line line;

    // Guarded by this. Futures complete outside the lock.
    private final Deque<Pending> pending = new ArrayDeque<>();
    private List<byte[]> unsent = new ArrayList<>();
    private boolean accepting = true;
    private Exception cause;

    Connection(Address address, Line line) {
        this.address = address;
        this.line = line;
        spawn(this::writeCommands);
        spawn(this::readFrames);
    }

    synchronized boolean isOpen() {
        return accepting;
    }

    /**
     * Gives an outcome for each command, on another thread. Replies come in order, so a late one
     * breaks the connection. Never blocks.
     */
    synchronized CompletableFuture<List<Outcome>> send(List<byte[]> commands, long limitMs) {
        if (!accepting) {
            DelayqException gone = new NotSentException(address + " is gone", cause);
            return CompletableFuture.supplyAsync(
                    () -> failAll(new ArrayList<>(), commands.size(), gone), Threads.BLOCKING);
        }
        Runnable giveUp = () -> abort(new SocketTimeoutException("no reply in " + limitMs + " ms"));
        Pending added =
                new Pending(
                        commands.size(),
                        new ArrayList<>(commands.size()),
                        new CompletableFuture<>(),
                        Threads.after(limitMs, giveUp));
        pending.add(added);
        unsent.addAll(commands);
        notifyAll();
        return added.answered();
    }

    CompletableFuture<Outcome> send(String command, long limitMs) {
        return send(List.of(Wire.command(command, null)), limitMs).thenApply(all -> all.get(0));
    }

    /** Takes no more commands, and closes once those that were sent have their replies. */
    void close() {
        synchronized (this) {
            accepting = false;
            if (!pending.isEmpty()) {
                return;
            }
        }
        abort(new IOException("the connection was closed"));
    }

    void abort(Exception why) {
        List<Pending> unanswered;
        synchronized (this) {
            if (cause != null) {
                return;
            }
            cause = why;
            accepting = false;
            unanswered = List.copyOf(pending);
            pending.clear();
            notifyAll();
        }
        try {
            line.socket().close();
        } catch (IOException failure) {
            why.addSuppressed(failure);
        }
        String reason = address + ": " + why.getMessage();
        for (Pending each : unanswered) {
            each.timer().cancel(false);
            DelayqException unknown = new OutcomeUnknownException(reason, why);
            each.answered().complete(failAll(each.outcomes(), each.size(), unknown));
        }
        broken.complete(why);
    }

    /** Fills the list up to this size. */
    static List<Outcome> failAll(List<Outcome> outcomes, int size, DelayqException failure) {
        while (outcomes.size() < size) {
            outcomes.add(new Outcome(null, failure));
        }
        return outcomes;
    }

    private void writeCommands() throws IOException, InterruptedException {
        ByteBuffer buffer = ByteBuffer.allocateDirect(WRITE_BUFFER_BYTES);
        for (List<byte[]> commands = takeUnsent(); commands != null; commands = takeUnsent()) {
            for (byte[] command : commands) {
                for (int done = 0, size; done < command.length; done += size) {
                    size = Math.min(command.length - done, buffer.remaining());
                    if (!buffer.put(command, done, size).hasRemaining()) {
                        flush(buffer);
                    }
                }
            }
            flush(buffer);
        }
    }

    private void flush(ByteBuffer buffer) throws IOException {
        for (buffer.flip(); buffer.hasRemaining(); ) {
            line.output().write(buffer);
        }
        buffer.clear();
    }

    /** Null once the connection has ended. */
    private synchronized List<byte[]> takeUnsent() throws InterruptedException {
        while (unsent.isEmpty() && cause == null) {
            wait();
        }
        List<byte[]> taken = unsent;
        unsent = new ArrayList<>();
        return cause == null ? taken : null;
    }

    private void readFrames() throws IOException {
        for (Wire wire = new Wire(line.input()); ; ) {
            Wire.Frame frame = wire.read();
            if (frame instanceof Delivery delivery) {
                onJob.accept(delivery);
                continue;
            }
            Pending full = settle((Outcome) frame);
            if (full != null) {
                full.timer().cancel(false);
                full.answered().complete(full.outcomes());
                if (!isOpen()) {
                    close();
                }
            }
        }
    }

    /** Returns the commands that this was the last outcome of, or else null. */
    private synchronized Pending settle(Outcome outcome) throws ProtocolException {
        Pending oldest = pending.peek();
        if (oldest == null) {
            // A daemon that turns a connection away says why.
            outcome.unlessFailed();
            throw new ProtocolException("a reply came that no command had asked for");
        }
        oldest.outcomes().add(outcome);
        return oldest.outcomes().size() == oldest.size() ? pending.remove() : null;
    }

    private interface Loop {
        void run() throws IOException, InterruptedException;
    }

    private void spawn(Loop loop) {
        Threads.BLOCKING.execute(
                () -> {
                    try {
                        loop.run();
                    } catch (IOException | InterruptedException | RuntimeException failure) {
                        abort(failure);
                    }
                });
    }
}
