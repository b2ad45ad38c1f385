#include "client/outbox/sender.h"

#include "protocol/serial.h"
#include "protocol/times.h"

enum { SERIAL_TEXT_MAX = sizeof "serial=::" + SOURCE_BYTES_MAX + 2 * (size_t)NUMBER_BYTES_MAX };

static bool has_code(const struct delayq_reply *reply, enum error_code code)
{
    return g_str_equal(reply->code, error_names[code]);
}

static enum verdict judge(const struct delayq_reply *reply)
{
    if (reply->status <= DELAYQ_NOT_FOUND || has_code(reply, ERROR_REPEAT))
        return VERDICT_TAKEN;
    if (has_code(reply, ERROR_GAP))
        return VERDICT_AGAIN;
    bool is_final = reply->status == DELAYQ_INVALID || has_code(reply, ERROR_SYNTAX) ||
                    has_code(reply, ERROR_UNKNOWN) || has_code(reply, ERROR_RANGE) ||
                    has_code(reply, ERROR_TOO_BIG) || has_code(reply, ERROR_DENIED);
    return is_final ? VERDICT_REFUSED : VERDICT_WAIT;
}

/* In ASCII, which a database of any encoding can store. */
static char *describe(const struct delayq_reply *reply)
{
    g_autofree char *whole =
        g_strconcat(reply->code, *reply->code ? ": " : "", reply->message, NULL);
    g_autofree char *valid = g_utf8_make_valid(whole, -1);
    return g_str_to_ascii(valid, "C");
}

static void on_reply(void *context, const struct delayq_reply *reply)
{
    struct outcome *outcome = context;
    outcome->verdict = judge(reply);
    outcome->is_away = reply->status == DELAYQ_UNREACHABLE || reply->status == DELAYQ_UNKNOWN ||
                       has_code(reply, ERROR_AUTH);
    outcome->error = outcome->verdict == VERDICT_TAKEN ? NULL : describe(reply);
}

static void format_serial(char text[SERIAL_TEXT_MAX], const char *source, int64_t number,
                          int64_t previous)
{
    char *end = text_put(text, TEXT("serial="));
    end = text_put(end, (struct text){source, strnlen(source, SOURCE_BYTES_MAX)});
    end = number_put(text_put(end, TEXT(":")), number);
    *number_put(text_put(end, TEXT(":")), previous) = '\0';
}

static void send_change(struct delayq *daemon, const char *source, const struct change *change,
                        int64_t previous, struct outcome *outcome)
{
    char serial[SERIAL_TEXT_MAX], due[INSTANT_TEXT_MAX];
    format_serial(serial, source, change->number, previous);
    if (change->has_due)
        instant_format(due, change->due_us);
    g_autofree char *lines =
        *change->options ? g_strconcat(serial, "\n", change->options, NULL) : NULL;
    g_auto(GStrv) options = lines ? g_strsplit(lines, "\n", 0) : NULL;
    struct delayq_command command = {
        .verb = change->verb,
        .queue = change->queue,
        .id = change->id,
        .when = change->has_due ? due : NULL,
        .payload = change->payload.data,
        .payload_size = change->payload.size,
        .options = options ? (const char *const *)options : (const char *const[]){serial, NULL},
    };
    enum delayq_status status;
    while ((status = delayq_send(daemon, &command, on_reply, outcome)) == DELAYQ_BUSY)
        delayq_poll(daemon, -1);
    if (status == DELAYQ_OK)
        return;
    struct delayq_reply reply = {.status = status};
    g_strlcpy(reply.message, delayq_error(daemon), sizeof reply.message);
    on_reply(outcome, &reply);
}

/* NULL unless the fault is the relay's, and would have every change refused: a daemon that is too
 * old for serial=, or a token that is missing or may put nothing. Number 0 is always a repeat. */
static char *find_own_fault(struct delayq *daemon)
{
    struct delayq_command probe = {"CANCEL", "probe", "probe",
                                   .options = (const char *const[]){"serial=probe:0", NULL}};
    struct delayq_reply reply;
    delayq_call(daemon, &probe, &reply);
    if (has_code(&reply, ERROR_SYNTAX) || has_code(&reply, ERROR_UNKNOWN))
        return g_strdup("the daemon is too old for the outbox; upgrade it");
    bool is_sound = has_code(&reply, ERROR_REPEAT) || reply.status == DELAYQ_UNAVAILABLE ||
                    (has_code(&reply, ERROR_DENIED) && !strstr(reply.message, "put right"));
    return is_sound ? NULL : describe(&reply);
}

/* Whether a series has ended depends on the job as it is, and so on the earlier changes to it. */
static bool depends_on_job(const struct change *change, const struct outcome *outcome)
{
    return strstr(change->options, "if-exists=update") &&
           g_str_has_prefix(outcome->error, error_names[ERROR_RANGE]);
}

static void review_refusals(struct delayq *daemon, const struct batch *batch,
                            struct outcome *outcomes)
{
    g_autoptr(GHashTable) stopped = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) stopped_jobs =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *own_fault = NULL;
    bool has_asked = false;
    for (size_t at = 0; at < batch->count; at++) {
        struct outcome *outcome = &outcomes[at];
        if (outcome->verdict == VERDICT_TAKEN)
            continue;
        const struct change *change = &batch->changes[at];
        bool is_first = g_hash_table_add(stopped, (char *)change->queue);
        bool is_first_of_job =
            !change->id ||
            g_hash_table_add(stopped_jobs, g_strjoin(" ", change->queue, change->id, NULL));
        /* A gap that nothing explains must not be tried again without a pause. */
        if (outcome->verdict == VERDICT_AGAIN && is_first)
            outcome->verdict = VERDICT_WAIT;
        if (outcome->verdict != VERDICT_REFUSED)
            continue;
        own_fault = has_asked ? own_fault : find_own_fault(daemon);
        has_asked = true;
        if (own_fault) {
            g_free(outcome->error);
            *outcome = (struct outcome){VERDICT_WAIT, true, g_strdup(own_fault)};
        } else if (!is_first_of_job && depends_on_job(change, outcome)) {
            outcome->verdict = VERDICT_AGAIN;
        }
    }
}

void sender_send(struct delayq *daemon, const struct batch *batch, struct outcome *outcomes)
{
    g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t at = 0; at < batch->count; at++) {
        const struct change *change = &batch->changes[at];
        const struct change *previous = g_hash_table_lookup(latest, change->queue);
        g_hash_table_insert(latest, (char *)change->queue, (void *)change);
        send_change(daemon, batch->source, change, previous ? previous->number : 0, &outcomes[at]);
    }
    while (delayq_pending(daemon))
        delayq_poll(daemon, -1);
    review_refusals(daemon, batch, outcomes);
}
