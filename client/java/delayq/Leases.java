package delayq;

import delayq.Wire.Reply;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/**
 * The deliveries that one connection holds: at most its prefetch. A tag means nothing on another
 * connection, so the answer to a job that outlives its connection goes nowhere. Never blocks.
 */
final class Leases {
    /** So many tags of 20 digits fit in a line. */
    private static final int TAGS_PER_COMMAND_MAX = 256;

    private final Connection connection;
    private final Set<Long> unstarted = new LinkedHashSet<>();
    private final Set<Long> running = new LinkedHashSet<>();

    Leases(Connection connection) {
        this.connection = connection;
    }

    synchronized void add(long tag) {
        unstarted.add(tag);
    }

    /** False if the job is no longer ours, and so may be with another worker. */
    synchronized boolean start(long tag) {
        if (!connection.isOpen() || !unstarted.remove(tag)) {
            return false;
        }
        running.add(tag);
        return true;
    }

    CompletableFuture<Reply> ack(long tag) {
        return answer("ACK", tag, "");
    }

    CompletableFuture<Reply> nack(long tag, Throwable failure) {
        if (failure instanceof JobFailure chosen) {
            String reason = Words.reason(String.valueOf(chosen.getMessage()));
            return answer("NACK", tag, " " + chosen.when() + " " + reason);
        }
        return answer("NACK", tag, " " + Words.reason(failure.toString()));
    }

    void release(long tag) {
        answer("RELEASE", tag, "");
    }

    /** With nothing to renew it pings, so that a daemon that has vanished is noticed. */
    synchronized void renew() {
        List<Long> held = new ArrayList<>(running);
        held.addAll(unstarted);
        if (held.isEmpty()) {
            connection.send(Wire.command("PING"));
        }
        sendTags("TOUCH", held);
    }

    synchronized void releaseUnstarted() {
        sendTags("RELEASE", List.copyOf(unstarted));
        unstarted.clear();
    }

    private synchronized CompletableFuture<Reply> answer(String verb, long tag, String rest) {
        running.remove(tag);
        return connection.send(Wire.command(verb + " " + Long.toUnsignedString(tag) + rest));
    }

    private void sendTags(String verb, List<Long> tags) {
        for (int from = 0; from < tags.size(); from += TAGS_PER_COMMAND_MAX) {
            String line =
                    tags.subList(from, Math.min(from + TAGS_PER_COMMAND_MAX, tags.size())).stream()
                            .map(Long::toUnsignedString)
                            .collect(Collectors.joining(" ", verb + " ", ""));
            connection.send(Wire.command(line)).thenAccept(this::forgetEnded);
        }
    }

    private synchronized void forgetEnded(Reply reply) {
        if (reply.status() == Reply.Status.NOT_FOUND) {
            for (String word : reply.words()) {
                long tag = Long.parseUnsignedLong(word);
                unstarted.remove(tag);
                running.remove(tag);
            }
        }
    }
}
