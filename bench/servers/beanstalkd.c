/* beanstalkd has no ids of the caller's, so the client keeps the ones that it hands out, for free.
 * Nor has it a replace: that is a delete and a put, which are not atomic. */

#include "bench/servers/servers.h"
#include "client/load/dialect.h"
#include "client/load/scan.h"

enum { LEASE_S = 30 };

/* Only jobs that are put for later can be cancelled or replaced: --jobs of them at most. */
struct ids {
    uint64_t count;
    uint64_t by_number[];
};

static uint64_t *id_of(struct load_link *link, const struct load_job *job)
{
    struct ids *ids = link->driver->target->state;
    return job->plan->spread_us && job->number < ids->count ? &ids->by_number[job->number] : NULL;
}

static void add_delete(struct buffer *out, uint64_t id)
{
    buffer_add(out, TEXT("delete "));
    buffer_add_number(out, (int64_t)id);
    buffer_add(out, TEXT("\r\n"));
}

static void use_tube(struct load_link *link, const struct load_plan *plan)
{
    buffer_printf(&link->output, "use %s\r\n", plan->queue);
}

static void request(struct load_link *link, enum load_action action, const struct load_job *job)
{
    struct buffer *out = &link->output;
    const uint64_t *id = id_of(link, job);
    if (action != LOAD_PUT)
        add_delete(out, id ? *id : 0);
    if (action == LOAD_CANCEL)
        return;
    buffer_add(out, TEXT("put 0 "));
    buffer_add_number(out, job->delay_us / US_PER_S);
    buffer_add(out, TEXT(" "));
    buffer_add_number(out, LEASE_S);
    buffer_add(out, TEXT(" "));
    buffer_add_number(out, (int64_t)job->payload.size);
    buffer_add(out, TEXT("\r\n"));
    buffer_add(out, job->payload);
    buffer_add(out, TEXT("\r\n"));
}

static bool reply(struct load_link *link, enum load_action action, const struct load_job *job)
{
    struct text rest = buffer_text(&link->input), line;
    if (text_starts_with(rest, TEXT("USING ")) && !scan_line(&rest, &line))
        return false;
    if (action != LOAD_PUT) {
        if (!scan_line(&rest, &line))
            return false;
        if (!text_equal(line, TEXT("DELETED")))
            return load_unexpected(link, "DELETED", line);
    }
    if (action != LOAD_CANCEL) {
        uint64_t given, *kept = id_of(link, job);
        if (!scan_line(&rest, &line))
            return false;
        if (!scan_prefix(&line, TEXT("INSERTED ")) || !scan_number(&line, &given))
            return load_unexpected(link, "INSERTED <id>", line);
        if (kept)
            *kept = given;
    }
    scan_commit(&link->input, rest);
    return true;
}

/* Never more reserves than jobs, since one that blocks holds up the deletes behind it. */
static void reserve(struct load_consumer *consumer)
{
    for (; consumer->asked < consumer->plan->depth && load_claim(consumer); consumer->asked++)
        buffer_add(&consumer->link.output, TEXT("reserve\r\n"));
}

static void subscribe(struct load_consumer *consumer)
{
    buffer_printf(&consumer->link.output, "watch %s\r\nignore default\r\n", consumer->plan->queue);
    consumer->unconfirmed += 2;
}

static void consume(struct load_consumer *consumer)
{
    struct load_link *link = &consumer->link;
    struct text rest = buffer_text(&link->input), line, payload;
    for (uint64_t id, size; scan_line(&rest, &line); scan_commit(&link->input, rest)) {
        if (consumer->unconfirmed &&
            (text_equal(line, TEXT("DELETED")) || text_starts_with(line, TEXT("WATCHING ")))) {
            consumer->unconfirmed--;
            continue;
        }
        if (!scan_prefix(&line, TEXT("RESERVED ")) || !scan_number(&line, &id) ||
            !scan_prefix(&line, TEXT(" ")) || !scan_number(&line, &size)) {
            load_unexpected(link, "RESERVED or DELETED", line);
            return;
        }
        if (!scan_block(&rest, size, &payload) || !load_accept(consumer, TEXT(""), payload))
            break;
        add_delete(&link->output, id);
        consumer->unconfirmed++;
        consumer->asked--;
    }
    reserve(consumer);
}

static void command(struct server *server, GStrvBuilder *words)
{
    g_strv_builder_add_many(words, server->contender->program, "-l", server->target.host, "-p",
                            server->port, "-b", server->folder, "-z", NULL);
    words_printf(words, "%d", PAYLOAD_BYTES_DEFAULT);
}

static bool prepare(struct server *server, G_GNUC_UNUSED struct talk *talk)
{
    if (server->target.state)
        return true;
    uint64_t count = (uint64_t)server->options->jobs;
    struct ids *ids = server->target.state = g_malloc0(sizeof *ids + count * sizeof(uint64_t));
    ids->count = count;
    return true;
}

static bool count(struct talk *talk, uint64_t *jobs)
{
    *jobs = 0;
    bool good = talk_ask(talk, "OK *", "stats");
    while (good && (good = talk_expect(talk, "*")) && *talk->line) {
        /* The urgent ones are among the ready. */
        if (g_pattern_match_simple("current-jobs-*: *", talk->line) &&
            !strstr(talk->line, "urgent"))
            *jobs += g_ascii_strtoull(talk->line + strcspn(talk->line, " "), NULL, 10);
    }
    return good;
}

static const struct load_dialect dialect = {use_tube,  request, reply,
                                            subscribe, consume, .takes_only_delays = true};

#define BEANSTALKD                                                                                 \
    .program = "beanstalkd", .dialect = &dialect, .command = command, .prepare = prepare,          \
    .count = count

const struct contender beanstalkd_lazy = {"beanstalkd-lazy", .settings = LIST("-f50"), BEANSTALKD};
const struct contender beanstalkd_sync = {"beanstalkd-sync", .settings = LIST("-f0"),
                                          .filler = &beanstalkd_lazy, BEANSTALKD};
