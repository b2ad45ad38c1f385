package delayq;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;

/**
 * A job as the daemon has it.
 *
 * @param queue the job's queue
 * @param id its id in that queue
 * @param state such as waiting or dead
 * @param due when it falls due
 * @param attempts the attempts made so far
 * @param lastError why the last of them failed
 * @param payload its bytes, unless a listing left them out
 * @param fields every member of the reply
 */
public record StoredJob(
        String queue,
        String id,
        String state,
        Instant due,
        int attempts,
        Optional<String> lastError,
        Optional<byte[]> payload,
        Map<String, Object> fields) {
    static StoredJob of(Map<String, Object> fields) {
        byte[] payload = null;
        if (fields.get("payload_base64") instanceof String encoded) {
            payload = Base64.getDecoder().decode(encoded);
        } else if (fields.get("payload") instanceof String text) {
            payload = text.getBytes(UTF_8);
        }
        return new StoredJob(
                (String) fields.get("queue"),
                (String) fields.get("id"),
                (String) fields.get("state"),
                Instant.parse((String) fields.get("due")),
                ((Long) fields.get("attempts")).intValue(),
                Optional.ofNullable((String) fields.get("last_error")),
                Optional.ofNullable(payload),
                fields);
    }

    Job asDelivery() {
        return new Job(queue, id, due, attempts, payload.orElse(new byte[0]), fields);
    }
}
