package delayq;

/** The daemon answered with an error, and nothing has changed. */
public final class RefusedException extends DelayqException {
    private static final long serialVersionUID = 1L;

    /** The protocol's error code. */
    private final String code;

    RefusedException(String code, String message) {
        super(code, message, null);
        this.code = code;
    }

    /** {@return the protocol's error code, such as {@code range} or {@code full}} */
    public String code() {
        return code;
    }

    /** Whether the cause may go away by itself. */
    boolean isPassing() {
        return code.equals("unavailable") || code.equals("full");
    }
}
