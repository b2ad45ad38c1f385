package delayq;

/** Runs around each handler. */
@FunctionalInterface
public interface HandleHook {
    /**
     * Must call the handler, and let what it throws pass.
     *
     * @param job the job
     * @param handler the subscription's handler
     * @throws Exception as the handler does
     */
    void around(Job job, JobHandler handler) throws Exception;
}
