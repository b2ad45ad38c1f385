/* Planned stops under load, with jobs that outlast stop-grace: `delayq work` runs none twice.
 * DELAYQ_TEST_ROUNDS is the number of stops of each kind. */

#include "client/delayq.h"
#include "tests/cluster/rig.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

enum { NODES = 3, WORKERS = 3, QUEUES = 4, PUT_EVERY_US = 20 * 1000 };

#define STOP_GRACE "--stop-grace", "20ms"

/* A job's payload is the file that it waits for, if any. */
static const char script[] = "echo $DELAYQ_ID; gate=$(cat); sleep 0.1; "
                             "until [ -e \"${gate:-/}\" ]; do sleep 0.2; done";

static struct {
    const char *servers[WORKERS], *gates;
    struct child workers[WORKERS];
    GThread *producer;
    atomic_bool is_ending;
    atomic_uint jobs;
} load;

static int rounds(void)
{
    return (int)strtol(g_getenv("DELAYQ_TEST_ROUNDS") ?: "1", NULL, 10);
}

static struct delayq *connect_client(void)
{
    return delayq_create(&(struct delayq_options){.server = load.servers[0]}, NULL);
}

static const char *queue_of(unsigned job)
{
    static const char *const names[QUEUES] = {"q0", "q1", "q2", "q3"};
    return names[job % QUEUES];
}

/* The queues have `retain`, so a PUT is safe to repeat. */
static void call_until_done(struct delayq *client, const struct delayq_command *command)
{
    struct delayq_reply reply;
    while (delayq_call(client, command, &reply) != DELAYQ_OK && reply.status != DELAYQ_EXISTS) {
        require(reply.status != DELAYQ_REFUSED, "%s", reply.message);
        g_usleep(PUT_EVERY_US);
    }
}

static void put(struct delayq *client, unsigned job, const char *gate)
{
    g_autofree char *id = g_strdup_printf("%u", job);
    call_until_done(client, &(struct delayq_command){"PUT", queue_of(job), id, .payload = gate,
                                                     .payload_size = strlen(gate)});
}

static void *produce(void *unused)
{
    struct delayq *client = connect_client();
    for (; !load.is_ending; g_usleep(PUT_EVERY_US))
        put(client, load.jobs++, "");
    delayq_close(client);
    return unused;
}

static void open_gate(const char *name)
{
    ck_assert(g_file_set_contents(scratch_path(load.gates, name), "", 0, NULL));
}

/* The id of each run so far, each between line ends. */
static char *read_runs(void)
{
    GString *runs = g_string_new("\n");
    for (int i = 0; i < WORKERS; i++) {
        g_autofree char *printed = NULL;
        ck_assert(g_file_get_contents(load.workers[i].out_path, &printed, NULL, NULL));
        g_string_append(runs, printed);
    }
    return g_string_free(runs, false);
}

/* Start a job in each queue, which runs until this gate is opened. */
static void start_long_jobs(const char *gate)
{
    struct delayq *client = connect_client();
    unsigned first = atomic_fetch_add(&load.jobs, QUEUES);
    for (unsigned job = first; job < first + QUEUES; job++)
        put(client, job, scratch_path(load.gates, gate));
    delayq_close(client);
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    for (unsigned job = first; job < first + QUEUES; g_usleep(PUT_EVERY_US)) {
        g_autofree char *runs = read_runs(), *line = g_strdup_printf("\n%u\n", job);
        job += strstr(runs, line) != NULL;
        require(steady_now_us() < deadline_us, "job %u does not start", job);
    }
}

static void start_load(void)
{
    load.gates = scratch_folder();
    struct delayq *client = connect_client();
    for (unsigned i = 0; i < QUEUES; i++)
        call_until_done(client, &(struct delayq_command){"QUEUE", queue_of(i),
                                                         .options = STRINGS("retain=1h")});
    delayq_close(client);
    for (int i = 0; i < WORKERS; i++)
        load.workers[i] =
            child_start(STRINGS(built_program("delayq"), "--server", load.servers[i], "work", "q*",
                                "-j", "12", "--lease", "10s", "--", "sh", "-c", script),
                        NULL);
    load.producer = g_thread_new(NULL, produce, NULL);
    start_long_jobs("end");
}

static void check_that_each_job_ran_once(const struct delayqd *daemon, const char *stops)
{
    load.is_ending = true;
    g_thread_join(load.producer);
    open_gate("end");
    struct wire *wire = wire_open(daemon->port);
    wire_await(wire, "OK {\"waiting\":0,\"ready\":0,\"leased\":0,\"dead\":0,*", "STATS");
    for (unsigned i = 0; i < QUEUES; i++)
        wire_ask(wire, "OK {\"events\":[],*", "HISTORY %s event=failed", queue_of(i));
    wire_close(wire);
    for (int i = 0; i < WORKERS; i++) {
        struct outcome outcome = child_finish(&load.workers[i], SIGTERM);
        require(outcome.status == 0, "a worker ended with %d: %.3000s", outcome.status,
                outcome.err);
        outcome_deinit(&outcome);
    }
    g_autofree char *runs = read_runs();
    g_autofree unsigned *counts = g_new0(unsigned, load.jobs);
    for (char *at = runs; at[1];)
        counts[strtoul(at, &at, 10)]++;
    for (unsigned job = 0; job < load.jobs; job++)
        require(counts[job] == 1, "job %u ran %u times", job, counts[job]);
    if (rounds() > 1)
        printf("%u jobs each ran once through %d %s\n", load.jobs, rounds(), stops);
    fflush(stdout);
}

/* Some jobs end while the daemons are down, some afterwards, and some outlast all rounds. */
static void stop_and_start(struct delayqd *daemons, int count)
{
    static int serial;
    g_autofree char *down = g_strdup_printf("down%d", serial);
    g_autofree char *up = g_strdup_printf("up%d", serial++);
    start_long_jobs(down);
    start_long_jobs(up);
    for (int i = 0; i < count; i++)
        kill(daemons[i].child.pid, SIGTERM);
    for (int i = 0; i < count; i++)
        delayqd_finish(&daemons[i], 0, 0);
    open_gate(down);
    for (int i = 0; i < count; i++)
        delayqd_start(&daemons[i]);
    open_gate(up);
}

START_TEST(restarts_of_a_daemon_run_no_job_twice)
{
    struct delayqd daemon = {.arguments = STRINGS(STOP_GRACE)};
    delayqd_start(&daemon);
    for (int i = 0; i < WORKERS; i++)
        load.servers[i] = daemon.address;
    start_load();
    for (int round = 0; round < rounds(); round++)
        stop_and_start(&daemon, 1);
    check_that_each_job_ran_once(&daemon, "restarts");
    delayqd_stop(&daemon);
}
END_TEST

START_TEST(handovers_and_restarts_of_a_cluster_run_no_job_twice)
{
    struct rig rig = {.arguments = STRINGS("--shards", "4", STOP_GRACE)};
    rig_start(&rig, NODES);
    /* Each worker starts at another node. */
    for (int i = 0; i < WORKERS; i++) {
        g_autofree char *list =
            g_strjoin(",", rig.nodes[i % NODES].address, rig.nodes[(i + 1) % NODES].address,
                      rig.nodes[(i + 2) % NODES].address, NULL);
        load.servers[i] = g_intern_string(list);
    }
    start_load();
    for (int round = 0; round < rounds(); round++) {
        stop_and_start(&rig.nodes[rig_owner_of(&rig, queue_of((unsigned)round))], 1);
        rig_settle(&rig);
    }
    for (int round = 0; round < rounds(); round++) {
        stop_and_start(rig.nodes, NODES);
        rig_settle(&rig);
    }
    check_that_each_job_ran_once(rig.nodes, "handovers, and as many restarts of all nodes");
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, restarts_of_a_daemon_run_no_job_twice);
    tcase_add_test(tests, handovers_and_restarts_of_a_cluster_run_no_job_twice);
}
