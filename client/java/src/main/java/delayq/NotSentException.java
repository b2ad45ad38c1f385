package delayq;

/** The command never left this process, so nothing has changed and it is safe to repeat. */
public final class NotSentException extends DelayqException {
    private static final long serialVersionUID = 1L;

    NotSentException(String reason, Throwable cause) {
        super("nothing was sent", reason, cause);
    }
}
