package delayq;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.List;

/** The framing of the protocol: commands to bytes, and bytes to replies and jobs. */
final class Wire {
    /** The most that any daemon can be set to take. */
    private static final int PAYLOAD_BYTES_MAX = 4 * 1024 * 1024;

    private static final int LINE_BYTES_MAX = 16 * 1024;
    private static final int JOB_WORDS = 7;
    private static final byte[] LINE_END = {'\r', '\n'};

    sealed interface Frame {}

    record Delivery(long tag, Job job) implements Frame {}

    /** A reply line, and the words that follow its first. */
    record Reply(Status status, List<String> words) implements Frame {
        enum Status {
            OK,
            EXISTS,
            NOT_FOUND,
            ERR
        }

        Reply unlessRefused() {
            if (status == Status.ERR) {
                throw new RefusedException(
                        words.get(0), String.join(" ", words.subList(1, words.size())));
            }
            return this;
        }
    }

    private final InputStream input;
    private final byte[] line = new byte[LINE_BYTES_MAX];

    Wire(InputStream input) {
        this.input = new BufferedInputStream(input);
    }

    static byte[] command(String line) {
        return (line + "\r\n").getBytes(UTF_8);
    }

    static byte[] command(String line, byte[] payload) {
        if (payload.length > PAYLOAD_BYTES_MAX) {
            throw new IllegalArgumentException(
                    "no daemon takes a payload of " + payload.length
                            + " bytes; the default limit is 1 MiB, and the highest is 4 MiB");
        }
        byte[] head = command(line);
        return ByteBuffer.allocate(head.length + payload.length + LINE_END.length)
                .put(head)
                .put(payload)
                .put(LINE_END)
                .array();
    }

    Frame read() throws IOException {
        List<String> words = List.of(readLine().split(" ", -1));
        try {
            if (words.get(0).equals("JOB") && words.size() >= JOB_WORDS) {
                return readDelivery(words);
            }
            Reply reply =
                    new Reply(Reply.Status.valueOf(words.get(0)), words.subList(1, words.size()));
            if (reply.status() == Reply.Status.ERR && reply.words().isEmpty()) {
                throw foreign();
            }
            return reply;
        } catch (IllegalArgumentException malformed) {
            throw foreign();
        }
    }

    /** JOB tag queue id due attempt bytes */
    private Delivery readDelivery(List<String> words) throws IOException {
        int size = Integer.parseInt(words.get(6));
        if (size > PAYLOAD_BYTES_MAX) {
            throw foreign();
        }
        byte[] payload = input.readNBytes(size);
        // A payload that was cut short ends here, at the missing line end.
        if (!readLine().isEmpty()) {
            throw foreign();
        }
        Instant due = Instant.ofEpochMilli(Long.parseLong(words.get(4)));
        return new Delivery(
                Long.parseUnsignedLong(words.get(1)),
                new Job(words.get(2), words.get(3), due, Integer.parseInt(words.get(5)), payload));
    }

    private String readLine() throws IOException {
        for (int size = 0; size < line.length; size++) {
            int next = input.read();
            if (next < 0) {
                throw new EOFException("the daemon closed the connection");
            }
            if (next == '\n' && size > 0 && line[size - 1] == '\r') {
                return new String(line, 0, size - 1, UTF_8);
            }
            line[size] = (byte) next;
        }
        throw foreign();
    }

    private static ProtocolException foreign() {
        return new ProtocolException("the answer is not in delayq's protocol; check the port");
    }
}
