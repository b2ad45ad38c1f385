import delayq.DelayqClient;
import java.time.Duration;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Times durable puts from threads that share one client. It leaves its jobs in the queue
 * java-throughput, so point it at a scratch daemon.
 */
final class Throughput {
    private static final int[] THREAD_COUNTS = {1, 8, 64, 256};
    private static final Duration ROUND = Duration.ofSeconds(2);
    private static final byte[] PAYLOAD = new byte[100];

    public static void main(String[] arguments) throws InterruptedException, ExecutionException {
        if (arguments.length != 1) {
            System.err.println("usage: Throughput.java HOST:PORT");
            System.exit(2);
        }
        try (DelayqClient client = DelayqClient.connect(arguments[0])) {
            putsPerSecond(client, 64); // Warms the compiler up.
            for (int threads : THREAD_COUNTS) {
                double rate = putsPerSecond(client, threads);
                System.out.printf("%3d threads: %,7.0f puts/s%n", threads, rate);
            }
        }
    }

    private static double putsPerSecond(DelayqClient client, int threads)
            throws InterruptedException, ExecutionException {
        long start = System.nanoTime();
        Callable<Long> producer =
                () -> {
                    long puts = 0;
                    for (; System.nanoTime() - start < ROUND.toNanos(); puts++) {
                        client.put("java-throughput", Duration.ofHours(1), PAYLOAD);
                    }
                    return puts;
                };
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        try {
            long puts = 0;
            for (Future<Long> share : pool.invokeAll(Collections.nCopies(threads, producer))) {
                puts += share.get();
            }
            return puts * 1e9 / (System.nanoTime() - start);
        } finally {
            pool.shutdown();
        }
    }
}
