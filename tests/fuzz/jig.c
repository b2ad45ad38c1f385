#include "tests/fuzz/jig.h"

#include "daemon/engine/state/state.h"
#include "protocol/names.h"
#include "protocol/words.h"
#include "tests/fuzz/targets.h"

#include <jansson.h>

enum { TURNS_MAX = 20000, JOB_LINE_WORDS = 7 };
#define LAST_SEQUENCED_US ((int64_t)SEQUENCE_MASK / SEQUENCES_PER_US - 86400 * US_PER_S)
#define WALL_AT_BOOT_US (INT64_C(1800000000) * US_PER_S)

static bool check_url(void *context, struct text url, char origin[ORIGIN_BYTES_MAX],
                      struct error *err)
{
    (void)context;
    snprintf(origin, ORIGIN_BYTES_MAX, "http://host:%zu", url.size % 3);
    return text_is_printable(url) || error_set(err, ERROR_SYNTAX, "not a URL");
}

static void show_url(void *context, struct text url, struct buffer *out)
{
    (void)context;
    buffer_add_printable(out, url);
}

static uint32_t concurrency(void *context, struct text endpoint)
{
    (void)context;
    return text_equal(endpoint, TEXT("absent")) ? 0 : 2;
}

static bool send_call(void *context, const struct webhook_call *call)
{
    struct jig *jig = context;
    struct error err;
    must(jig->ticket_count < JIG_TRANSFERS_MAX);
    must(queue_name_check(call->queue, &err) && job_id_check(call->id, &err));
    must(text_is_printable(call->type));
    jig->tickets[jig->ticket_count++] = call->ticket;
    return true;
}

static void log_nothing(enum log_level level, const char *format, ...)
{
    (void)level;
    (void)format;
}

static uint64_t no_bytes(void)
{
    return 0;
}

static struct engine *replay(struct jig *jig)
{
    struct engine_setup setup = {
        .storage = &jig->disk.storage,
        .transport = {jig, check_url, show_url, concurrency, send_call, NULL},
        .payload_bytes_max = JIG_PAYLOAD_BYTES_MAX,
        .limiter = jig->limiter,
        .memory_bytes_max = UINT32_MAX,
        .boot_id = {1},
        .log = log_nothing,
        .resident_bytes = no_bytes,
    };
    struct error err;
    struct engine *engine = engine_create(&setup, &err);
    must(engine || strstr(err.message, ".journal"));
    return engine;
}

static struct reading read_clocks(const struct jig *jig)
{
    return (struct reading){
        .uptime_us = jig->uptime_us, .wall_us = WALL_AT_BOOT_US + jig->uptime_us, .gap_us = 1};
}

/* Returns what follows the frame's payload. */
static struct text check_frame(struct text line, struct text rest)
{
    struct text words[JOB_LINE_WORDS];
    for (size_t i = 0; i < JOB_LINE_WORDS; i++)
        words[i] = word_take(&line);
    int64_t size = 0;
    must(!line.size && number_read(words[JOB_LINE_WORDS - 1], &size) && (size_t)size <= rest.size);
    must(text_starts_with(text_after(rest, (size_t)size), TEXT("\r\n")));
    return text_after(rest, (size_t)size + 2);
}

static void check_reply(struct text line)
{
    struct text first = word_take(&line);
    must(text_equal(first, TEXT("OK")) || text_equal(first, TEXT("EXISTS")) ||
         text_equal(first, TEXT("NOT_FOUND")) || text_equal(first, TEXT("ERR")));
    if (text_starts_with(line, TEXT(" {")) && line.data[line.size - 1] == '}') {
        json_t *value = json_loadb(line.data, line.size, JSON_ALLOW_NUL, NULL);
        must(value);
        json_decref(value);
    }
}

static void take_output(struct session_owner *owner)
{
    struct jig *jig = OWNER(owner, struct jig, owner);
    struct text output = session_output(jig->session);
    for (struct text rest = output; rest.size;) {
        const char *end = memmem(rest.data, rest.size, "\r\n", 2);
        must(end);
        struct text line = {rest.data, (size_t)(end - rest.data)};
        rest = text_after(rest, line.size + 2);
        must(text_is_utf8(line) && text_span(line, ' ', false) == line.size);
        if (text_starts_with(line, TEXT("JOB "))) {
            rest = check_frame(line, rest);
        } else if (!text_starts_with(line, TEXT("#"))) {
            check_reply(line);
            jig->replies++;
        }
    }
    session_sent(jig->session, output.size);
}

static void settle(struct jig *jig)
{
    bool busy = true;
    for (int turns = 0; busy; turns++) {
        must(turns < TURNS_MAX);
        busy = instance_run(&jig->instance, read_clocks(jig));
        engine_commit(jig->engine);
        sessions_notify(&jig->instance.sessions);
        busy = busy || jig->disk.finished || instance_has_work(&jig->instance);
    }
    must(!engine_failure(jig->engine));
}

void jig_init(struct jig *jig)
{
    *jig = (struct jig){
        .uptime_us = US_PER_S,
        .limiter = limiter_create(&(struct limiter_setup){JIG_TRANSFERS_MAX / 2, CALL_BYTES, 0})};
    ram_disk_init(&jig->disk);
}

bool jig_start(struct jig *jig)
{
    jig->engine = replay(jig);
    if (!jig->engine)
        return false;
    instance_start(&jig->instance, jig->engine, read_clocks(jig));
    const struct state *state = engine_state(jig->engine);
    if (later(steady_now(state), (int64_t)state->checkpoint.sequence / SEQUENCES_PER_US) >
        LAST_SEQUENCED_US) {
        engine_destroy(jig->engine);
        return false;
    }
    static const struct codec codec = TEXT_CODEC;
    jig->owner.notify = take_output;
    jig->session =
        session_create(&jig->instance.sessions, &jig->owner, &codec, gate_with_grant(GRANT_ALL));
    settle(jig);
    return true;
}

void jig_send(struct jig *jig, struct text bytes, bool ended)
{
    enum session_phase phase = session_phase(jig->session);
    must(phase == SESSION_READING || phase == SESSION_FINISHED);
    if (phase == SESSION_READING)
        session_receive(jig->session, bytes, ended, read_clocks(jig));
    settle(jig);
}

void jig_pass_time(struct jig *jig, int64_t us)
{
    jig->uptime_us += us;
    engine_set_time(jig->engine, read_clocks(jig));
    while (jig->ticket_count) {
        struct webhook_outcome outcome = {.verdict =
                                              (WEBHOOK_OUTAGE + jig->calls++) % WEBHOOK_CANCELLED,
                                          .error = TEXT("failed")};
        engine_webhook_finished(jig->tickets[--jig->ticket_count], &outcome);
    }
    settle(jig);
}

void jig_finish(struct jig *jig)
{
    instance_stop(&jig->instance);
    instance_cut_off(&jig->instance);
    settle(jig);
    must(engine_has_stopped(jig->engine));
    uint64_t jobs = engine_job_count(jig->engine);
    session_destroy(jig->session);
    engine_destroy(jig->engine);

    struct engine *restarted = replay(jig);
    must(restarted);
    must(engine_job_count(restarted) == jobs);
    engine_destroy(restarted);
    jig_deinit(jig);
}

void jig_deinit(struct jig *jig)
{
    limiter_destroy(jig->limiter);
    ram_disk_deinit(&jig->disk);
}
