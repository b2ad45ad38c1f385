#include "tests/daemon/scene.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>

enum { QUIET_US = 40000, PIPELINE_COMMANDS = 5000, ALPHABET = 26 };

struct delayqd server;
struct wire *producer, *worker;

void scene_begin(void)
{
    delayqd_start(&server);
    producer = wire_open(server.port);
    worker = wire_open(server.port);
}

void scene_go_down(enum ending ending)
{
    if (ending == CRASH) {
        delayqd_kill(&server);
    } else {
        /* It would wait for answers to the jobs that they hold. */
        kill(server.child.pid, SIGTERM);
        g_free(child_await(&server.child, server.child.err_path, "*stopping on SIGTERM*"));
    }
    g_clear_pointer(&producer, wire_close);
    g_clear_pointer(&worker, wire_close);
    if (ending == CLEAN_STOP)
        delayqd_finish(&server, 0, 0);
}

void scene_end(void)
{
    scene_go_down(CLEAN_STOP);
}

void scene_restart(enum ending ending)
{
    scene_go_down(ending);
    scene_begin();
}

void replace_worker(void)
{
    wire_close(worker);
    worker = wire_open(server.port);
}

void ask_many(long count, const char *pattern, const char *command)
{
    g_auto(GStrv) parts = g_strsplit(command, "#", 0);
    for (long first = 0; first < count; first += PIPELINE_COMMANDS) {
        long end = MIN(first + PIPELINE_COMMANDS, count);
        struct buffer lines = {0};
        for (long i = first; i < end; i++) {
            for (char **part = parts; *part; part++) {
                buffer_add(&lines, text_of(*part));
                if (part[1])
                    buffer_add_number(&lines, i);
            }
            buffer_add(&lines, TEXT("\n"));
        }
        wire_write(producer, buffer_text(&lines));
        buffer_deinit(&lines);
        for (long i = first; i < end; i++)
            wire_expect(producer, pattern);
    }
}

long due_in(const char *reply)
{
    g_auto(GStrv) words = g_strsplit(reply, " ", 0);
    require(g_strv_length(words) >= 3, "no due time in \"%s\"", reply);
    return strtol(words[2], NULL, 10);
}

const struct wire_job *expect_job(const char *id, long attempt)
{
    const struct wire_job *job = wire_job(worker);
    require(g_str_equal(job->id, id) && job->attempt == attempt,
            "expected attempt %ld at job %s, got attempt %ld at job %s", attempt, id, job->attempt,
            job->id);
    return job;
}

void expect_jobs(const char *ids)
{
    g_auto(GStrv) words = g_strsplit(ids, " ", 0);
    for (char **id = words; *id; id++)
        work("OK", "ACK %ld", expect_job(*id, 1)->tag);
}

void expect_no_job(void)
{
    work("OK", "PING");
    const struct wire_job *job = wire_job_by(worker, steady_now_us() + QUIET_US);
    require(!job, "attempt %ld at job %s came, after \"%s\"", job->attempt, job->id,
            producer->last_sent);
}

void put_dead_job(const char *queue, const char *id)
{
    work("OK *", "PUT %s id=%s attempts=1 @1 payload of %s", queue, id, id);
    work("OK", "SUB %s", queue);
    long tag = expect_job(id, 1)->tag;
    work("OK", "UNSUB %s", queue);
    work("OK", "NACK %ld reason=broken", tag);
}

void expect_state(const char *queue, const char *id, const char *state)
{
    const char *found = member_string(wire_json(producer, "GET %s %s", queue, id), "state");
    require(g_str_equal(found, state), "expected %s to be %s: %.1000s", id, state, producer->reply);
}

void await_state(const char *queue, const char *id, const char *state)
{
    g_autofree char *pattern = g_strdup_printf("OK {*\"state\":\"%s\"*", state);
    wire_await(producer, pattern, "GET %s %s", queue, id);
}

void expect_stats(const char *queue, const char *numbers)
{
    const json_t *stats = wire_json(producer, "STATS %s", queue);
    g_auto(GStrv) words = g_strsplit_set(numbers, " =", 0);
    for (char **word = words; *word; word += 2)
        require(member_number(stats, word[0]) == strtol(word[1], NULL, 10),
                "expected %s (%s differs): %s", numbers, word[0], producer->reply);
}

void expect_page(const char *command, const char *names)
{
    bool of_queues = g_str_has_prefix(command, "QUEUES");
    json_t *items =
        json_object_get(wire_json(producer, "%s", command), of_queues ? "queues" : "jobs");
    require(json_is_array(items), "%s has no array: %s", command, producer->reply);
    g_autoptr(GString) found = g_string_new("");
    for (size_t i = 0; i < json_array_size(items); i++)
        g_string_append_printf(found, i ? " %s" : "%s",
                               member_string(json_array_get(items, i), of_queues ? "name" : "id"));
    require(g_str_equal(found->str, names), "%s: expected \"%s\", got \"%.2000s\"", command, names,
            found->str);
}

const char *next_cursor(void)
{
    if (json_is_null(json_object_get(producer->json, "next")))
        return NULL;
    return g_intern_string(member_string(producer->json, "next"));
}

char *letters(size_t size, long variant)
{
    char *text = g_strnfill(size, (char)('a' + variant % ALPHABET));
    for (size_t i = 0; i < size && variant > 0; i++, variant /= ALPHABET)
        text[size - 1 - i] = (char)('A' + variant % ALPHABET);
    return text;
}

void send_counted_put(struct wire *wire, const char *words, const char *when, struct text payload)
{
    struct buffer command = {0};
    buffer_printf(&command, "PUT %s bytes=%zu %s\r\n", words, payload.size, when);
    buffer_add(&command, payload);
    buffer_add(&command, TEXT("\r\n"));
    wire_write(wire, buffer_text(&command));
    buffer_deinit(&command);
}

static int64_t daemon_processor_ns(void)
{
    clockid_t clock = 0;
    struct timespec used = {0};
    require(clock_getcpuclockid(server.child.pid, &clock) == 0 && clock_gettime(clock, &used) == 0,
            "cannot read the daemon's processor time");
    return used.tv_sec * US_PER_S * 1000 + used.tv_nsec;
}

void expect_daemon_to_sleep(int64_t duration_us)
{
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    int64_t used_ns = -1;
    for (int64_t since_us = steady_now_us(); steady_now_us() < since_us + duration_us;) {
        require(steady_now_us() < deadline_us, "the daemon keeps waking");
        pass_time_until(steady_now_us() + QUIET_US);
        if (daemon_processor_ns() != used_ns) {
            used_ns = daemon_processor_ns();
            since_us = steady_now_us();
        }
    }
}
