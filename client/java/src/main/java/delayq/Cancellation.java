package delayq;

/** What a cancel achieved. */
public enum Cancellation {
    /** The job was never delivered, and never will be. */
    IN_TIME,
    /** The job is removed, but a delivery had or may have started. */
    LATE,
    /** The queue has no such job. */
    NOT_FOUND
}
