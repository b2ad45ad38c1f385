package delayq;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.time.Instant;
import java.util.Arrays;

/** The framing of the protocol: commands to bytes, and bytes to replies and jobs. */
final class Wire {
    private static final int READ_BUFFER_BYTES = 64 * 1024;
    private static final int REPLY_BYTES_MAX = 256 * 1024 * 1024;
    private static final int JOB_WORDS = 7;
    private static final byte[] LINE_END = {'\r', '\n'};

    sealed interface Frame {}

    record Delivery(String tag, Job job) implements Frame {}

    /** How a command ended: with a reply line, or else with a failure. */
    record Outcome(String reply, DelayqException failure) implements Frame {
        String unlessFailed() {
            if (failure != null) {
                throw failure;
            }
            return reply;
        }

        boolean isUnavailable() {
            return failure instanceof RefusedException refused
                    && refused.code().equals("unavailable");
        }
    }

    private final ReadableByteChannel input;
    private byte[] bytes = new byte[READ_BUFFER_BYTES];
    private int start;
    private int end;

    Wire(ReadableByteChannel input) {
        this.input = input;
    }

    /** The payload may be null. */
    static byte[] command(String line, byte[] payload) {
        byte[] head = (line + "\r\n").getBytes(UTF_8);
        if (head.length > Option.LINE_BYTES_MAX) {
            throw new IllegalArgumentException(
                    "a command is at most " + Option.LINE_BYTES_MAX
                    + " bytes, without its payload");
        }
        if (payload == null) {
            return head;
        }
        if (payload.length > Option.PAYLOAD_BYTES_MAX) {
            throw new IllegalArgumentException(
                    "no daemon takes a payload of " + payload.length
                            + " bytes; the default limit is 1 MiB, and the highest is 4 MiB");
        }
        return ByteBuffer.allocate(head.length + payload.length + LINE_END.length)
                .put(head)
                .put(payload)
                .put(LINE_END)
                .array();
    }

    Frame read() throws IOException {
        String line = readLine();
        if (line.startsWith("OK") || line.startsWith("EXISTS ") || line.startsWith("NOT_FOUND")) {
            return new Outcome(line, null);
        }
        try {
            if (line.startsWith("JOB ")) {
                return readDelivery(line.split(" ", JOB_WORDS + 1));
            }
            if (line.startsWith("ERR ")) {
                String[] words = line.split(" ", 3);
                return new Outcome(null, new RefusedException(words[1], words[2]));
            }
        } catch (IndexOutOfBoundsException | NumberFormatException malformed) {
            throw foreign();
        }
        throw foreign();
    }

    /** JOB tag queue id due attempt bytes meta */
    private Delivery readDelivery(String[] words) throws IOException {
        int size = Integer.parseInt(words[6]);
        if (size < 0 || size > Option.PAYLOAD_BYTES_MAX) {
            throw foreign();
        }
        while (end - start < size) {
            fill();
        }
        byte[] payload = Arrays.copyOfRange(bytes, start, start + size);
        start += size;
        if (!readLine().isEmpty()) {
            throw foreign();
        }
        Instant due = Instant.ofEpochMilli(Long.parseLong(words[4]));
        String meta = words.length > JOB_WORDS ? words[JOB_WORDS] : "{}";
        return new Delivery(
                words[1],
                new Job(words[2], words[3], due, Integer.parseInt(words[5]), payload, meta));
    }

    private String readLine() throws IOException {
        for (int size = 0; ; size++) {
            while (start + size + 1 >= end) {
                fill();
            }
            if (bytes[start + size] == '\r' && bytes[start + size + 1] == '\n') {
                String line = new String(bytes, start, size, UTF_8);
                start += size + LINE_END.length;
                return line;
            }
        }
    }

    private void fill() throws IOException {
        if (end == bytes.length || start == end) {
            int held = end - start;
            if (held >= REPLY_BYTES_MAX) {
                throw foreign();
            }
            int size = Math.max(READ_BUFFER_BYTES, held * 2);
            byte[] room = size == bytes.length ? bytes : new byte[size];
            System.arraycopy(bytes, start, room, 0, held);
            bytes = room;
            start = 0;
            end = held;
        }
        int room = Math.min(bytes.length - end, READ_BUFFER_BYTES);
        int size = input.read(ByteBuffer.wrap(bytes, end, room));
        if (size < 0) {
            throw new EOFException("the daemon closed the connection");
        }
        end += size;
    }

    private static ProtocolException foreign() {
        return new ProtocolException("the answer is not in delayq's protocol; check the port");
    }
}
