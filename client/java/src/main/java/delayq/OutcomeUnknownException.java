package delayq;

/**
 * The command was sent and no reply came, so it may or may not have taken effect. A put with an id
 * can be repeated while its job is in the queue.
 */
public final class OutcomeUnknownException extends DelayqException {
    private static final long serialVersionUID = 1L;

    OutcomeUnknownException(String reason, Throwable cause) {
        super("the command may or may not have taken effect", reason, cause);
    }
}
