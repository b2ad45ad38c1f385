import delayq.Command;
import delayq.DelayqClient;
import delayq.Job;
import delayq.JobHandler;
import delayq.Scheduled;
import delayq.Subscription;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** The rows of groups/languages.c, from Java: Rates.java SERVER SECONDS BYTES */
record Rates(DelayqClient client, double seconds, byte[] payload) {
    private static final int PREFETCH = 1024; // as the C generator has
    private static final int DUE_PER_SECOND = 1000;
    private static final ExecutorService LANES = Executors.newCachedThreadPool();
    private static final ExecutorService HANDLERS = Executors.newWorkStealingPool();

    public static void main(String[] arguments) throws Exception {
        try (DelayqClient client = DelayqClient.connect(arguments[0])) {
            byte[] payload = new byte[Integer.parseInt(arguments[2])];
            Rates rates = new Rates(client, Double.parseDouble(arguments[1]), payload);
            // The first rounds warm up the compiler.
            for (int size : new int[] {1, 256, 256}) {
                rates.work(rates.put(8, size, Duration.ZERO), job -> {});
            }
            System.out.println(
                    "figures " + rates.putRate(1, 1) + " " + rates.putRate(50, 1) + " "
                            + rates.putRate(8, 256) + " "
                            + rates.work(rates.put(8, 256, Duration.ZERO), job -> {}) + " "
                            + rates.lateness());
        } finally {
            LANES.shutdown();
        }
    }

    /** Each lane waits for its last batch. Returns how many jobs were put. */
    private int put(int lanes, int size, Duration delay) throws Exception {
        long began = System.nanoTime();
        Callable<Integer> lane =
                () -> {
                    int count = 0;
                    do {
                        List<Command<Scheduled>> batch = new ArrayList<>(size);
                        while (batch.size() < size) {
                            batch.add(Command.put("q", delay, payload));
                        }
                        count += client.batch(batch).size();
                    } while (System.nanoTime() - began < seconds * 1e9);
                    return count;
                };
        int total = 0;
        for (Future<Integer> count : LANES.invokeAll(Collections.nCopies(lanes, lane))) {
            total += count.get();
        }
        return total;
    }

    private double putRate(int lanes, int size) throws Exception {
        long began = System.nanoTime();
        int count = put(lanes, size, Duration.ofHours(2));
        double perSecond = count * 1e9 / (System.nanoTime() - began);
        if (client.purge("q") != count) {
            throw new IllegalStateException("the queue does not hold the jobs that were put");
        }
        return perSecond;
    }

    private double work(int count, Consumer<Job> onJob) throws InterruptedException {
        CountDownLatch left = new CountDownLatch(count);
        long began = System.nanoTime();
        JobHandler handler =
                job -> {
                    onJob.accept(job);
                    left.countDown();
                };
        Subscription worker = client.subscribe("q", HANDLERS, PREFETCH, handler);
        left.await();
        worker.close();
        return count * 1e9 / (System.nanoTime() - began);
    }

    private String lateness() throws InterruptedException {
        int count = (int) Math.ceil(seconds) * DUE_PER_SECOND;
        Instant first = Instant.now().truncatedTo(ChronoUnit.SECONDS).plusSeconds(2);
        List<Command<Scheduled>> batch = new ArrayList<>();
        while (batch.size() < count) {
            batch.add(Command.put("q", first.plusMillis(batch.size()), payload));
        }
        client.batch(batch);
        List<Long> lateUs = Collections.synchronizedList(new ArrayList<>());
        work(count, job -> lateUs.add(ChronoUnit.MICROS.between(job.due(), Instant.now())));
        Collections.sort(lateUs);
        return lateUs.get(count / 2 - 1) + " " + lateUs.get(count * 99 / 100 - 1);
    }
}
