#include "client/cli/commands/commands.h"
#include "client/cli/output/human.h"
#include "client/lib/connector.h"
#include "client/lib/system.h"
#include "client/load/load.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

enum {
    ID_BYTES = 16,
    PIPELINE_CONNECTIONS = 4,
    PIPELINE_DEPTH = 256,
    STEP_US_MAX = 1000000,
    STEP_BYTES_MAX = 256 * 1024 * 1024, /* of payloads, so as not to fill the user's disk */
    PROBES_PER_S = 1000,
    PROBE_DELAY_US = 100000,
};

static atomic_bool interrupted;

struct bench {
    enum format format;
    struct load_target target;
    struct load_plan plan;
    json_t *results;
};

static void on_signal(int signal_number)
{
    (void)signal_number;
    interrupted = true;
}

/* The library finds the server and shows the token. The load is then the socket's only user. */
static int dial(struct load_target *target)
{
    struct connector connector;
    struct error err;
    if (!connector_init(&connector, target->state, &err))
        return -1;
    int64_t deadline_ms = monotonic_ms() + DELAYQ_DEFAULT_TIMEOUT_MS;
    while (connector_advance(&connector) && !connector.ready && !interrupted &&
           ms_until(deadline_ms)) {
        struct delayq_wait wait = connector_wait_for(&connector, false);
        struct pollfd watched = pollfd_of(wait);
        poll(&watched, 1, sooner(wait.timeout_ms, ms_until(deadline_ms)));
    }
    int fd = connector.ready ? fcntl(connector.transport.fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (fd < 0)
        snprintf(target->error, sizeof target->error, "cannot connect: %.400s",
                 connector.transport.failure);
    connector_deinit(&connector);
    return fd;
}

static void show(struct bench *bench, const char *name, const char *label, int64_t value,
                 const char *shown)
{
    json_object_set_new(bench->results, name, json_integer(value));
    if (bench->format == FORMAT_HUMAN)
        printf("%-26s%20s\n", label, shown);
    else if (bench->format == FORMAT_PLAIN)
        printf("%s\t%" PRId64 "\n", name, value);
}

static void show_rate(struct bench *bench, const char *name, const char *label,
                      struct load_rate rate)
{
    int64_t per_s = (int64_t)rate.count * US_PER_S / (rate.elapsed_us + 1);
    char shown[sizeof(struct phrase) + sizeof " jobs/s"];
    snprintf(shown, sizeof shown, "%s jobs/s", human_count(per_s).string);
    show(bench, name, label, per_s, shown);
}

static struct load_plan pipelined(const struct bench *bench, uint64_t count)
{
    struct load_plan plan = bench->plan;
    plan.count = count;
    plan.connections = PIPELINE_CONNECTIONS;
    plan.depth = PIPELINE_DEPTH;
    return plan;
}

static bool measure_put_and_cancel(struct bench *bench)
{
    struct load_plan plan = bench->plan;
    struct load_rate rate;
    plan.delay_us = 60 * US_PER_S;
    plan.limit_us = STEP_US_MAX;
    if (!load_send(&bench->target, LOAD_PUT, &plan, &rate))
        return false;
    show_rate(bench, "put_one_at_a_time_per_s", "put, one at a time", rate);
    plan = pipelined(bench, rate.count);
    if (!load_send(&bench->target, LOAD_CANCEL, &plan, &rate))
        return false;
    show_rate(bench, "cancel_pipelined_per_s", "cancel, pipelined", rate);
    return true;
}

/* Each step numbers its jobs anew, in case the server remembers ids. */
static bool measure_put_and_deliver(struct bench *bench)
{
    struct load_plan plan = pipelined(bench, bench->plan.count);
    struct load_rate rate;
    plan.first = plan.count;
    if (!load_send(&bench->target, LOAD_PUT, &plan, &rate))
        return false;
    show_rate(bench, "put_pipelined_per_s", "put, pipelined", rate);
    if (!load_drain(&bench->target, &plan, &rate))
        return false;
    show_rate(bench, "deliver_and_ack_per_s", "deliver and acknowledge", rate);
    return true;
}

static bool measure_lateness(struct bench *bench)
{
    struct load_plan plan = bench->plan;
    plan.first = 2 * plan.count;
    plan.count = plan.count < PROBES_PER_S ? plan.count : PROBES_PER_S;
    plan.depth = PIPELINE_DEPTH;
    plan.delay_us = PROBE_DELAY_US;
    struct load_probe probe = {.per_second = PROBES_PER_S};
    struct load_lateness late;
    bool done = load_probe_run(&bench->target, &plan, &probe) &&
                load_probe_lateness(&probe, 0, INT64_MAX, &late);
    load_probe_deinit(&probe);
    if (done) {
        show(bench, "lateness_p50_us", "lateness p50", late.p50_us,
             human_duration(late.p50_us).string);
        show(bench, "lateness_p99_us", "lateness p99", late.p99_us,
             human_duration(late.p99_us).string);
    }
    return done;
}

enum exit_code run_bench(struct invocation *invocation)
{
    struct delayq_reply reply;
    if (delayq_call(invocation->client, &(struct delayq_command){.verb = "PING"}, &reply) !=
        DELAYQ_OK)
        return report(&reply);
    if (strstr(invocation->server, "tls://"))
        return complain(EXIT_USAGE, "bench does not speak TLS: give it a plain or unix: address");
    char queue[64];
    snprintf(queue, sizeof queue, "delayq-bench-%08x%08x", arc4random(), arc4random());
    int64_t size = invocation->numbers[FLAG_SIZE], jobs = invocation->numbers[FLAG_JOBS];
    if (!invocation->flags[FLAG_JOBS] && jobs > STEP_BYTES_MAX / size)
        jobs = STEP_BYTES_MAX / size;

    struct bench bench = {
        .format = invocation->format,
        .target = {invocation->server, "", &load_delayq, &invocation->connection, &interrupted,
                   .dial = dial},
        /* The jobs expire, so that even kill -9 leaves none for long. */
        .plan = {.queue = queue,
                 .id_bytes = ID_BYTES,
                 .payload_bytes = (size_t)size,
                 .options = "expires=1h",
                 .count = (uint64_t)jobs,
                 .connections = 1,
                 .depth = 1},
        .results = json_object(),
    };
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    signal(SIGPIPE, on_signal);
    if (bench.format == FORMAT_HUMAN)
        printf("%s of %s to %s\n\n", human_amount(jobs, "job").string, human_bytes(size).string,
               invocation->server);
    bool done = measure_put_and_cancel(&bench) && measure_put_and_deliver(&bench) &&
                measure_lateness(&bench);
    if (done && bench.format == FORMAT_JSON)
        print_json(json_incref(bench.results));
    json_decref(bench.results);
    if (!done)
        complain(EXIT_FAILED, "%s", interrupted ? "interrupted" : bench.target.error);

    struct delayq_command purge = {.verb = "PURGE", .queue = queue};
    if (delayq_call(invocation->client, &purge, &reply) != DELAYQ_OK)
        return complain(EXIT_FAILED, "cannot clear the queue %s: %s", queue, reply.message);
    return done ? EXIT_DONE : EXIT_FAILED;
}
