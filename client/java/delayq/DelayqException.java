package delayq;

/** A call that failed. The subclass tells whether it may have changed anything. */
public abstract sealed class DelayqException extends RuntimeException
        permits NotSentException, OutcomeUnknownException, RefusedException {
    private static final long serialVersionUID = 1L;

    DelayqException(String message, Throwable cause) {
        super(message, cause);
    }
}
