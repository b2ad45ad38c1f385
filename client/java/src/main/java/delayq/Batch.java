package delayq;

import delayq.Wire.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** Commands on their way. They go a part at a time, so that many hold up no other caller. */
final class Batch<T> {
    private static final int PART_COMMANDS_MAX = 4096;
    private static final int PART_BYTES_MAX = 4 * 1024 * 1024;

    /** Completes on a thread of the connection's, where nothing may block. */
    final CompletableFuture<Void> done = new CompletableFuture<>();

    private final List<? extends Command<? extends T>> commands;
    private final List<byte[]> encoded = new ArrayList<>();
    private final List<Outcome> outcomes = new ArrayList<>();
    private final Channel channel;
    private final long waitMs;
    private volatile Channel.Exchange current;

    /** The hook may be null. */
    Batch(List<? extends Command<? extends T>> commands, PutHook onPut, Server server,
          Channel shared) {
        this.commands = commands;
        long longest = 0;
        for (Command<?> command : commands) {
            encoded.add(command.encode(onPut));
            longest = Math.max(longest, command.waitMs);
        }
        waitMs = longest;
        // Another caller's command would end the wait of a TAKE.
        channel = waitMs > 0 ? new Channel(server, null) : shared;
        if (waitMs > 0) {
            done.whenComplete((result, failure) -> channel.close(false));
        }
    }

    void sendNext() {
        int first = outcomes.size();
        if (first == commands.size() || done.isDone()) {
            done.complete(null);
            return;
        }
        List<Boolean> repeatable = new ArrayList<>();
        int end = first;
        int last = Math.min(commands.size(), first + PART_COMMANDS_MAX);
        for (int size = 0; end < last && size < PART_BYTES_MAX; end++) {
            size += encoded.get(end).length;
            repeatable.add(commands.get(end).repeatable);
        }
        Channel.Exchange exchange =
                channel.new Exchange(encoded.subList(first, end), repeatable, waitMs);
        current = exchange;
        exchange.done.thenAccept(
                part -> {
                    outcomes.addAll(part);
                    DelayqException failure = part.get(part.size() - 1).failure();
                    if (failure != null && !(failure instanceof RefusedException)) {
                        DelayqException unsent =
                                new NotSentException("an earlier command failed", failure);
                        Connection.failAll(outcomes, commands.size(), unsent);
                    }
                    sendNext();
                });
        exchange.start();
    }

    /** Sends no more. Returns whether some command may have been sent. */
    boolean cancel() {
        Channel.Exchange exchange = current;
        done.cancel(false);
        exchange.done.cancel(false);
        return exchange.wasSent || !outcomes.isEmpty();
    }

    List<T> run() {
        if (Thread.currentThread().isInterrupted()) {
            throw new NotSentException("the thread was interrupted", null);
        }
        sendNext();
        try {
            done.get();
        } catch (InterruptedException | ExecutionException interrupt) {
            Thread.currentThread().interrupt();
            throw cancel()
                    ? new OutcomeUnknownException("the thread was interrupted", interrupt)
                    : new NotSentException("the thread was interrupted", interrupt);
        }
        return results();
    }

    @SuppressWarnings("unchecked") // With no failure, it holds only results.
    List<T> results() {
        List<Object> results = new ArrayList<>(commands.size());
        DelayqException first = null;
        for (int i = 0; i < commands.size(); i++) {
            try {
                results.add(commands.get(i).decode(outcomes.get(i).unlessFailed()));
            } catch (DelayqException failure) {
                first = first == null ? failure : first;
                results.add(failure);
            }
        }
        if (first != null) {
            throw first.copy(results);
        }
        return (List<T>) results;
    }
}
