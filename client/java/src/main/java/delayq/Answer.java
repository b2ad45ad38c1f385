package delayq;

import java.io.Serializable;

/** A command about a delivery, without its tag, which goes between these two. */
record Answer(String verb, String words) implements Serializable {
    static final Answer ACK = new Answer("ACK", "");
    static final Answer RELEASE = new Answer("RELEASE", "");
    static final Answer TOUCH = new Answer("TOUCH", "");

    static Answer to(Throwable failure) {
        if (failure instanceof JobFailure chosen) {
            return chosen.answer;
        }
        String cause = failure.getCause() == null ? "" : ", from " + failure.getCause();
        return new Answer("NACK", Words.reason(failure + cause));
    }
}
