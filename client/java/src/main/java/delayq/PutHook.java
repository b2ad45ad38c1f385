package delayq;

import java.util.Map;

/** Runs on the caller's thread for each job that is put. */
@FunctionalInterface
public interface PutHook {
    /**
     * May add headers, such as those of a trace.
     *
     * @param queue the job's queue
     * @param headers the headers to add to the job's own; empty at first
     */
    void beforePut(String queue, Map<String, String> headers);
}
