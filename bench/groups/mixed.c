/* Everything at once, as in production. All about a job follows from its number. */

#include "bench/groups/groups.h"
#include "bench/servers/delayqd.h"
#include "bench/servers/nginx.h"
#include "bench/servers/servers.h"
#include "client/load/dialect.h"
#include "client/load/scan.h"

#include <math.h>
#include <xxhash.h>

#define TABLE "A production mix, where each sync takes 2 ms"
#define SOON_US_MIN (2 * US_PER_S)
#define SOON_US_MAX (3 * US_PER_S)
#define LATER_US_MIN (300 * US_PER_S)
#define LATER_US_MAX (30 * 24 * US_PER_HOUR)

enum {
    PRODUCERS = 8,
    SUBSCRIBERS = 4,
    DEPTH = 256,
    PAYLOAD_BYTES_LEAST = 100,
    PAYLOAD_BYTES_MOST = 8192,
    GROUPS = 100000,
    STEADY_PER_S = 20000,
    STEADY_S = 5,
    FULL_SPEED_JOBS_PER_S = 500000,
    /* A job is cancelled so many PUTs after its own, on the same connection. */
    CANCEL_LAG = 512 * PRODUCERS,
    SYNC_US = 2000,
};

enum trait { SIZE, DELAY, IS_SOON, IS_KEPT, HAS_GROUP, IS_WEBHOOK, FAILS_ONCE };

struct command_sent {
    enum load_action action;
    uint64_t number;
    int64_t at_us;
};

struct peer {
    struct load_link link; /* first, so that a step can find its peer */
    struct mix *mix;
    uint64_t next;      /* a producer's: the number of its next job */
    struct buffer sent; /* and its commands in flight */
};

struct mix {
    struct load_plan plan;
    struct load_maker maker;
    int64_t per_second, began_us, answered_us;
    const char *urls[2]; /* the options for one that works, and for one that fails once */
    uint64_t replies_owed, deliveries_owed, posts, pending;
    int64_t *due_us; /* for each job */
    uint8_t *attempts;
    GArray *reply_us, *late_us;
    struct peer peers[PRODUCERS + SUBSCRIBERS];
};

/* From 0 up to 1. */
static double draw(uint64_t number, enum trait trait)
{
    return ldexp((double)(XXH3_64bits_withSeed(&number, sizeof number, trait) >> 11), -53);
}

static bool has(uint64_t number, enum trait trait)
{
    static const double shares[] = {[IS_SOON] = 0.5,
                                    [IS_KEPT] = 0.1,
                                    [HAS_GROUP] = 0.5,
                                    [IS_WEBHOOK] = 0.3,
                                    [FAILS_ONCE] = 0.05};
    return draw(number, trait) < shares[trait];
}

/* Each doubling is as likely as the next. */
static int64_t draw_between(uint64_t number, enum trait trait, int64_t least, int64_t most)
{
    return (int64_t)((double)least * pow((double)most / (double)least, draw(number, trait)));
}

static size_t payload_size(uint64_t number)
{
    return (size_t)draw_between(number, SIZE, PAYLOAD_BYTES_LEAST, PAYLOAD_BYTES_MOST);
}

static void send_command(struct peer *producer, enum load_action action, uint64_t number)
{
    struct mix *mix = producer->mix;
    struct load_job job = *load_make(&mix->maker, number);
    struct load_plan plan = mix->plan;
    struct command_sent sent = {action, number, load_wall_us()};
    plan.groups = has(number, HAS_GROUP) ? GROUPS : 0;
    plan.options = has(number, IS_WEBHOOK) ? mix->urls[has(number, FAILS_ONCE)] : NULL;
    job.plan = &plan;
    job.payload.size = payload_size(number);
    if (has(number, IS_SOON))
        job.due_us = sent.at_us + draw_between(number, DELAY, SOON_US_MIN, SOON_US_MAX);
    else
        job.delay_us = draw_between(number, DELAY, LATER_US_MIN, LATER_US_MAX);
    mix->due_us[number] = job.due_us;
    load_delayq.request(&producer->link, action, &job);
    buffer_add(&producer->sent, BYTES_OF(sent));
}

static void take_replies(struct peer *producer)
{
    struct mix *mix = producer->mix;
    for (struct command_sent sent; buffer_size(&producer->sent); mix->replies_owed--) {
        memcpy(&sent, buffer_text(&producer->sent).data, sizeof sent);
        if (!load_delayq.reply(&producer->link, sent.action,
                               load_make_id(&mix->maker, sent.number)))
            return;
        buffer_take(&producer->sent, sizeof sent);
        mix->answered_us = load_wall_us();
        g_array_append_vals(mix->reply_us, &(double){(double)(mix->answered_us - sent.at_us)}, 1);
        producer->link.driver->progressed = true;
    }
}

static void produce(struct load_link *link)
{
    struct peer *producer = (struct peer *)link;
    struct mix *mix = producer->mix;
    take_replies(producer);
    for (uint64_t number; (number = producer->next) < mix->plan.count + CANCEL_LAG &&
                          buffer_size(&producer->sent) < DEPTH * sizeof(struct command_sent);
         producer->next += PRODUCERS) {
        int64_t at_us =
            mix->per_second ? mix->began_us + (int64_t)number * US_PER_S / mix->per_second : 0;
        if (at_us > load_wall_us()) {
            link->wake_us = at_us;
            return;
        }
        if (number < mix->plan.count)
            send_command(producer, LOAD_PUT, number);
        if (number >= CANCEL_LAG && !has(number - CANCEL_LAG, IS_KEPT))
            send_command(producer, LOAD_CANCEL, number - CANCEL_LAG);
    }
}

/* Take the job whose frame begins with `line`. False if it is wrong, or has not all come. */
static bool take_job(struct peer *subscriber, struct text line, struct text *rest, int64_t now_us)
{
    struct mix *mix = subscriber->mix;
    struct text fields = line, tag, queue, id, due, payload;
    uint64_t attempt, size, number = 0;
    if (!scan_prefix(&fields, TEXT("JOB ")) || !scan_until(&fields, ' ', &tag) ||
        !scan_until(&fields, ' ', &queue) || !scan_until(&fields, ' ', &id) ||
        !scan_until(&fields, ' ', &due) || !scan_number(&fields, &attempt) ||
        !scan_prefix(&fields, TEXT(" ")) || !scan_number(&fields, &size))
        return load_unexpected(&subscriber->link, "a job, or OK", line);
    if (!scan_block(rest, size, &payload))
        return false;
    mix->maker.job.payload.size = MIN(size, PAYLOAD_BYTES_MOST);
    if (!load_recognise(&mix->maker, id, payload, &number) || number >= mix->plan.count ||
        size != payload_size(number) || !has(number, IS_SOON) || !has(number, IS_KEPT) ||
        has(number, IS_WEBHOOK) || now_us < mix->due_us[number] ||
        attempt != ++mix->attempts[number] || attempt > 1U + has(number, FAILS_ONCE))
        return load_unexpected(&subscriber->link, "an intact job that is due here", line);
    if (attempt == 1)
        g_array_append_vals(mix->late_us, &(double){(double)(now_us - mix->due_us[number])}, 1);
    buffer_printf(&subscriber->link.output,
                  attempt == 1 && has(number, FAILS_ONCE) ? "NACK %.*s reason=\"it timed out\"\r\n"
                                                          : "ACK %.*s\r\n",
                  TEXT_ARGS(tag));
    mix->deliveries_owed--;
    mix->replies_owed++;
    return true;
}

static void consume(struct load_link *link)
{
    struct peer *subscriber = (struct peer *)link;
    int64_t now_us = load_wall_us();
    for (struct text rest = buffer_text(&link->input), line; scan_line(&rest, &line);
         scan_commit(&link->input, rest)) {
        if (text_equal(line, TEXT("OK")))
            subscriber->mix->replies_owed--;
        else if (!take_job(subscriber, line, &rest, now_us))
            return;
        link->driver->progressed = true;
    }
}

static void count_what_is_owed(struct mix *mix)
{
    mix->replies_owed = SUBSCRIBERS;
    for (uint64_t number = 0; number < mix->plan.count; number++) {
        bool is_kept = has(number, IS_KEPT);
        uint64_t *owed = has(number, IS_WEBHOOK) ? &mix->posts : &mix->deliveries_owed;
        mix->replies_owed += 1U + !is_kept;
        if (is_kept && has(number, IS_SOON))
            *owed += 1U + has(number, FAILS_ONCE);
        else
            mix->pending += is_kept;
    }
}

static bool drive(struct mix *mix, struct load_target *target)
{
    struct load_driver driver;
    bool good = load_driver_init(&driver, target);
    for (size_t at = 0; good && at < G_N_ELEMENTS(mix->peers); at++) {
        struct peer *peer = &mix->peers[at];
        *peer =
            (struct peer){.link.step = at < PRODUCERS ? produce : consume, .mix = mix, .next = at};
        good = load_driver_connect(&driver, &peer->link);
        if (at >= PRODUCERS)
            buffer_printf(&peer->link.output, "SUB %s prefetch=%d\r\n", mix->plan.queue, DEPTH);
    }
    mix->began_us = load_wall_us();
    while (good && (mix->replies_owed || mix->deliveries_owed))
        good = load_driver_turn(&driver);
    load_driver_deinit(&driver);
    for (size_t at = 0; at < PRODUCERS; at++)
        buffer_deinit(&mix->peers[at].sent);
    return good;
}

static bool run_mix(struct server *server, struct mix *mix, double *figures)
{
    g_autoptr(server_t) nginx = nginx_start(server, NULL);
    g_autoptr(talk_t) talk = nginx ? talk_open(&server->target) : NULL;
    if (!talk || !talk_ask(talk, "OK {*", "QUEUE %s group-concurrency=1", mix->plan.queue))
        return false;
    g_autofree char *works = g_strdup_printf("url=http://%s:%s/", nginx->target.host, nginx->port);
    g_autofree char *flaky = g_strconcat(works, "flaky", NULL);
    memcpy(mix->urls, (const char *[]){works, flaky}, sizeof mix->urls);
    count_what_is_owed(mix);
    server->jobs = mix->pending;
    int64_t cpu_us = process_cpu_us(server->pid);
    if (!drive(mix, &server->target) ||
        !delayqd_await_count(server, talk, mix->plan.queue, mix->pending))
        return false;
    double count = (double)mix->plan.count;
    double all[] = {count * US_PER_S / (double)(mix->answered_us - mix->began_us),
                    (double)(process_cpu_us(server->pid) - cpu_us) / count,
                    quantile_of(mix->reply_us, 0.99),
                    mix->late_us->len ? quantile_of(mix->late_us, 0.99) : 0};
    /* A steady pace is no result. */
    size_t first = mix->per_second ? 1 : 0;
    memcpy(figures, all + first, sizeof all - first * sizeof *all);
    return nginx_has_had(nginx, server, mix->posts);
}

static bool measure(struct server *server, const void *detail, double *figures)
{
    struct mix mix = {work_plan(server), .per_second = *(const int64_t *)detail};
    double jobs_per_s = mix.per_second ? STEADY_S * STEADY_PER_S : FULL_SPEED_JOBS_PER_S;
    mix.plan.count =
        (uint64_t)CLAMP(server->options->seconds * jobs_per_s, 1, (double)mix.plan.count);
    mix.plan.payload_bytes = PAYLOAD_BYTES_MOST;
    g_autofree int64_t *due_us = mix.due_us = g_new(int64_t, mix.plan.count);
    g_autofree uint8_t *attempts = mix.attempts = g_new0(uint8_t, mix.plan.count);
    g_autoptr(GArray) reply_us = mix.reply_us = g_array_new(false, false, sizeof(double));
    g_autoptr(GArray) late_us = mix.late_us = g_array_new(false, false, sizeof(double));
    bool good =
        load_maker_init(&mix.maker, &server->target, &mix.plan) && run_mix(server, &mix, figures);
    load_maker_deinit(&mix.maker);
    return good;
}

static const struct mix_case {
    int64_t per_second; /* 0 for full speed */
    const struct row *rows;
} cases[] = {
    {STEADY_PER_S,
     ROWS({"mix of 20,000 jobs a second: processor time for each", .unit = "us"},
          {"mix of 20,000 jobs a second: p99 of replies", "us", .goals = {{.bound = 3 * SYNC_US}}},
          {"mix of 20,000 jobs a second: p99 lateness", "us", .goals = {{.bound = US_PER_MS}}})},
    {0, ROWS({"mix at full speed", "/s", .goals = {{.bound = 100000}}},
             {"mix at full speed: processor time for each", .unit = "us"},
             {"mix at full speed: p99 of replies", .unit = "us"},
             {"mix at full speed: p99 lateness", .unit = "us"})},
};

void group_mixed(struct bench *bench)
{
    static struct contender slow;
    slow = delayqd_server;
    slow.command = delayqd_command_on_slow_disk;
    contender_describe(bench, &nginx_server);
    for (size_t at = 0; at < G_N_ELEMENTS(cases); at++)
        trial_run(bench, &(struct trial){TABLE, cases[at].rows, CONTENDERS(&slow), .once = true,
                                         .arguments = LIST("--webhook-allow", "127.0.0.1/32"),
                                         .measure = measure, .detail = &cases[at].per_second});
}
