package delayq;

import static java.lang.System.Logger.Level.WARNING;

import delayq.Wire.Delivery;
import delayq.Wire.Outcome;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/**
 * The jobs that a subscription holds, from their delivery until the daemon has their answers. A
 * lease is named by its tag while that is good, and then by its receipt, which outlives the
 * connection, a restart and a handover. It does no I/O, and is guarded by its own lock.
 */
final class Leases {
    static final System.Logger LOG = System.getLogger("delayq");

    private static final int TAGS_PER_COMMAND_MAX = 256;

    /** Sends a line, and passes its outcome on later. */
    interface Sender extends BiConsumer<String, Consumer<Outcome>> {}

    /** The payload counts too, since a job can be replaced by one with the same due time. */
    private record Firing(String queue, String id, Instant due, long checksums) {
        static Firing of(Job job) {
            CRC32 high = new CRC32();
            CRC32C low = new CRC32C();
            high.update(job.payload());
            low.update(job.payload());
            return new Firing(
                    job.queue(), job.id(), job.due(), high.getValue() << 32 | low.getValue());
        }
    }

    static final class Lease {
        final Job job;
        private final Firing firing;
        private Job latest; // the firing's last delivery, which has the receipt to answer
        private String tag;
        private int link; // the connection that the tag is of
        private boolean isStarted;
        private boolean isAnswered;

        private Lease(Job job, Firing firing, String tag, int link) {
            this.job = latest = job;
            this.firing = firing;
            this.tag = tag;
            this.link = link;
        }
    }

    private record Owed(Lease lease, Answer answer) {}

    private final Map<Firing, Lease> held = new HashMap<>();
    private final Set<Lease> detached = new HashSet<>();
    private final Map<Answer, List<Lease>> unsent = new LinkedHashMap<>();
    private final List<Owed> refused = new ArrayList<>();
    private int link;
    private int running;
    private int unconfirmed;
    private boolean isStopping;

    synchronized boolean isStopping() {
        return isStopping;
    }

    /** Whether it is stopping, and no handler runs. */
    synchronized boolean isIdle() {
        return isStopping && running == 0;
    }

    synchronized boolean isSettled() {
        return isIdle() && unconfirmed == 0;
    }

    /** How many run and are held by receipt, which no prefetch counts. */
    synchronized int detached() {
        return detached.size();
    }

    /** Null if no handler is to start. */
    synchronized Lease add(Delivery delivery) {
        Lease added = new Lease(delivery.job(), Firing.of(delivery.job()), delivery.tag(), link);
        Lease earlier = held.putIfAbsent(added.firing, added);
        if (earlier != null) {
            // The old tag of a job that was replaced by its like still fills a prefetch slot.
            if (hasTag(earlier)) {
                owe(new Lease(earlier.latest, earlier.firing, earlier.tag, link), Answer.RELEASE);
            }
            earlier.latest = added.job;
            earlier.tag = added.tag;
            earlier.link = link;
            detached.remove(earlier);
        } else if (isStopping) {
            answer(added, Answer.RELEASE);
        }
        return earlier != null || isStopping ? null : added;
    }

    /** False if the job is no longer ours, and so may be with another worker. */
    synchronized boolean start(Lease lease) {
        lease.isStarted = !lease.isAnswered;
        running += lease.isStarted ? 1 : 0;
        return lease.isStarted;
    }

    /** Only the first answer counts: a handler may return after its timeout. */
    synchronized boolean answer(Lease lease, Answer answer) {
        if (lease.isAnswered) {
            return false;
        }
        lease.isAnswered = true;
        running -= lease.isStarted ? 1 : 0;
        held.remove(lease.firing);
        detached.remove(lease);
        owe(lease, answer);
        return true;
    }

    synchronized void stop() {
        isStopping = true;
        releaseUnstarted();
    }

    synchronized void disconnect() {
        releaseUnstarted();
        detached.addAll(held.values());
        link++;
    }

    synchronized void flush(Sender sender) {
        Map<Answer, List<Lease>> taken = new LinkedHashMap<>(unsent);
        unsent.clear();
        taken.forEach((answer, leases) -> send(sender, answer, leases));
    }

    /** Also sends the answers again that the daemon could not take. */
    synchronized void renew(Sender sender) {
        unconfirmed -= refused.size();
        refused.forEach(each -> owe(each.lease(), each.answer()));
        refused.clear();
        flush(sender);
        send(sender, Answer.TOUCH, List.copyOf(held.values()));
    }

    private boolean hasTag(Lease lease) {
        return lease.tag != null && lease.link == link;
    }

    private void owe(Lease lease, Answer answer) {
        unconfirmed++;
        unsent.computeIfAbsent(answer, key -> new ArrayList<>()).add(lease);
    }

    synchronized void releaseUnstarted() {
        for (Lease lease : List.copyOf(held.values())) {
            if (!lease.isStarted) {
                answer(lease, Answer.RELEASE);
            }
        }
    }

    private void send(Sender sender, Answer answer, Collection<Lease> leases) {
        Map<String, Lease> tagged = new LinkedHashMap<>();
        for (Lease lease : leases) {
            if (hasTag(lease)) {
                tagged.put(lease.tag, lease);
            } else if (!lease.latest.receipt().isEmpty()) {
                send(sender, answer, Map.of(lease.latest.receipt(), lease));
            } else if (answer != Answer.TOUCH) {
                unconfirmed--;
            }
            if (tagged.size() == (answer.verb().equals("NACK") ? 1 : TAGS_PER_COMMAND_MAX)) {
                send(sender, answer, tagged);
                tagged = new LinkedHashMap<>();
            }
        }
        if (!tagged.isEmpty()) {
            send(sender, answer, tagged);
        }
    }

    private void send(Sender sender, Answer answer, Map<String, Lease> named) {
        sender.accept(
                answer.verb() + " " + String.join(" ", named.keySet()) + " " + answer.words(),
                outcome -> confirm(answer, named, outcome));
    }

    private synchronized void confirm(Answer answer, Map<String, Lease> named, Outcome outcome) {
        List<String> words =
                outcome.reply() == null ? List.of() : List.of(outcome.reply().split(" "));
        named.forEach(
                (name, lease) -> {
                    boolean hasEnded = "NOT_FOUND".equals(outcome.reply()) || words.contains(name);
                    boolean isTagOver = hasEnded && name.equals(lease.tag);
                    if (isTagOver) {
                        lease.tag = null;
                    }
                    if (answer != Answer.TOUCH) {
                        settle(lease, answer, outcome.failure(), isTagOver, hasEnded);
                    } else if (isTagOver && !lease.isStarted) {
                        answer(lease, Answer.RELEASE);
                    } else if (isTagOver && !lease.isAnswered) {
                        detached.add(lease);
                    } else if (hasEnded && name.equals(lease.latest.receipt())) {
                        detached.remove(lease);
                    }
                });
    }

    private void settle(
            Lease lease, Answer answer, DelayqException failure, boolean isTagOver,
            boolean hasEnded) {
        if (failure != null && !(failure instanceof RefusedException each && !each.isPassing())) {
            refused.add(new Owed(lease, answer));
            return;
        }
        unconfirmed--;
        if (isTagOver) {
            owe(lease, answer);
        } else if (failure != null && answer.words().matches("(?!reason=).+")) {
            // Such as a delay that is out of range. The job must not keep its slot.
            owe(lease, Answer.to(failure));
        } else if ((failure != null || hasEnded) && answer != Answer.RELEASE) {
            String why = failure == null ? "its lease had ended" : failure.getMessage();
            LOG.log(WARNING, lease.job + " may be delivered again: " + why);
        }
    }
}
