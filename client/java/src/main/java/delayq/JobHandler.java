package delayq;

/** The work to do when a job falls due. */
@FunctionalInterface
public interface JobHandler {
    /**
     * Does the work. Returning ends the job.
     *
     * @param job the job, whose lease is renewed for as long as this runs
     * @throws Exception to have the job tried again after the queue's backoff, or as a {@link
     *     JobFailure} says
     */
    void handle(Job job) throws Exception;
}
