package delayq;

import java.util.Collections;
import java.util.List;

/** A call that failed. The subclass tells whether it may have changed anything. */
public abstract sealed class DelayqException extends RuntimeException
        permits NotSentException, OutcomeUnknownException, RefusedException {
    private static final long serialVersionUID = 1L;

    /** As given to the constructor. */
    final String reason;

    private transient List<Object> results;

    DelayqException(String prefix, String reason, Throwable cause) {
        super(prefix + ": " + reason, cause);
        this.reason = reason;
    }

    /** {@return after a batch, whose first failure this is, each command's result or failure} */
    public List<Object> results() {
        return results == null ? List.of() : Collections.unmodifiableList(results);
    }

    /** Callers may share a failure, and it was made on a thread whose stack tells them nothing. */
    DelayqException copy(List<Object> all) {
        DelayqException copy =
                this instanceof RefusedException refused
                        ? new RefusedException(refused.code(), reason)
                        : this instanceof NotSentException
                                ? new NotSentException(reason, getCause())
                                : new OutcomeUnknownException(reason, getCause());
        copy.results = all;
        return copy;
    }
}
