/* kill -9 at random moments under load. One connection changes far timers, whose every reply is
 * foretold. Another puts, cancels and acknowledges tasks that fall due within milliseconds. */
#include "tests/daemon/scene.h"
#include "tests/support/dice.h"

#include <stdlib.h>

enum {
    ROUNDS = 50,
    LOAD_US_MAX = 60000,
    IN_FLIGHT_MAX = 64,
    TIMERS = 100,
    TIMER_PAYLOAD_BYTES_MAX = 32 * 1024,
    TASKS_MAX = 200000,
    TASK_DELAY_US_MAX = 30000,
};

/* Each change takes a new version, which decides its due time or its payload. Zeroed, it is absent.
 */
struct timer {
    long due_version, payload_version;
};

struct timer_change {
    long index;
    struct timer after;
    char reply[64];
};

struct task {
    int64_t due_us;
    bool accepted, delivered, may_have_ended, ended, cancelled_in_time;
};

struct task_command {
    enum { TASK_PUT, TASK_CANCEL, TASK_ACK } verb;
    struct task *task;
};

static struct dice dice;
static struct timer answered[TIMERS], foretold[TIMERS];
static struct task tasks[TASKS_MAX];
static long last_version, task_count, unanswered_at_kills;
static GQueue timer_changes, task_commands;

static long due_ms_of(long version)
{
    return 4000000000000 + version;
}

static char *payload_of(long version)
{
    return letters((size_t)(version * 7919 % TIMER_PAYLOAD_BYTES_MAX), version);
}

static void change_a_timer(void)
{
    struct timer_change *change = g_new0(struct timer_change, 1);
    long index = change->index = dice_below(&dice, TIMERS);
    struct timer *timer = &foretold[index];
    bool exists = timer->due_version != 0;
    long version = ++last_version;
    g_autofree char *when = g_strdup_printf("@%ldms", due_ms_of(version));

    enum { KEEP, REPLACE, MOVE, CANCEL, KINDS } kind = dice_below(&dice, KINDS);
    const char *word = "OK";
    if (kind == CANCEL) {
        wire_send(producer, "CANCEL timers %ld", index);
        *timer = (struct timer){0};
    } else if (kind == MOVE) {
        wire_send(producer, "MOVE timers %ld %s", index, when);
        timer->due_version = exists ? version : 0;
    } else {
        g_autofree char *payload = payload_of(version);
        g_autofree char *words =
            g_strdup_printf("timers id=%ld if-exists=%s", index, kind == KEEP ? "keep" : "replace");
        send_counted_put(producer, words, when, text_of(payload));
        if (kind == KEEP && exists)
            word = "EXISTS";
        else
            *timer = (struct timer){version, version};
    }

    if (timer->due_version)
        g_snprintf(change->reply, sizeof change->reply, "%s %ld %ld%s", word, index,
                   due_ms_of(timer->due_version), kind == REPLACE && exists ? " replaced" : "");
    else
        g_strlcpy(change->reply, exists ? "OK" : "NOT_FOUND*", sizeof change->reply);
    change->after = *timer;
    g_queue_push_tail(&timer_changes, change);
}

static void note_task_command(struct task_command command)
{
    command.task->may_have_ended |= command.verb != TASK_PUT;
    g_queue_push_tail(&task_commands, g_memdup2(&command, sizeof command));
}

static void put_or_cancel_a_task(void)
{
    if (task_count > 0 && dice_below(&dice, 4) == 0) {
        long index = task_count - 1 - dice_below(&dice, MIN(task_count, 100));
        wire_send(worker, "CANCEL tasks %ld", index);
        note_task_command((struct task_command){TASK_CANCEL, &tasks[index]});
    } else if (task_count < TASKS_MAX) {
        long delay_us = dice_below(&dice, TASK_DELAY_US_MAX);
        tasks[task_count].due_us = steady_now_us() + delay_us;
        wire_send(worker, "PUT tasks id=%ld %ldus task %ld", task_count, delay_us, task_count);
        note_task_command((struct task_command){TASK_PUT, &tasks[task_count++]});
    }
}

static void take_task(const struct wire_job *job)
{
    struct task *task = &tasks[strtol(job->id, NULL, 10)];
    require(g_str_equal(job->payload + strlen("task "), job->id), "task %s is garbled", job->id);
    require(job->received_us >= task->due_us, "task %s came early", job->id);
    require(job->attempt == 1, "a crash cost task %s an attempt", job->id);
    require(!task->ended, "task %s came after its end", job->id);
    task->delivered = true;
    wire_send(worker, "ACK %ld", job->tag);
    note_task_command((struct task_command){TASK_ACK, task});
}

static void take_task_reply(void)
{
    g_autofree struct task_command *command = g_queue_pop_head(&task_commands);
    const char *reply = wire_expect(worker, command->verb == TASK_CANCEL ? "*" : "OK*");
    struct task *task = command->task;
    if (command->verb == TASK_PUT) {
        task->accepted = true;
        return;
    }
    task->ended = true;
    task->cancelled_in_time |= command->verb == TASK_CANCEL && g_str_equal(reply, "OK");
    require(!(task->cancelled_in_time && task->delivered),
            "task %td was delivered, yet its CANCEL got a plain OK", task - tasks);
}

static void take_what_has_come(int64_t deadline_us)
{
    while (wire_job_by(worker, deadline_us))
        take_task(worker->job);
    while (!g_queue_is_empty(&worker->replies))
        take_task_reply();

    wire_job_by(producer, deadline_us);
    while (!g_queue_is_empty(&producer->replies)) {
        g_autofree struct timer_change *change = g_queue_pop_head(&timer_changes);
        wire_expect(producer, change->reply);
        answered[change->index] = change->after;
    }
}

static void load_and_kill(void)
{
    work("OK", "SUB tasks prefetch=%d lease=1h", IN_FLIGHT_MAX);
    for (int64_t end_us = steady_now_us() + dice_below(&dice, LOAD_US_MAX);
         steady_now_us() < end_us;) {
        take_what_has_come(steady_now_us() + 100);
        for (int i = 0; i < 8 && timer_changes.length < IN_FLIGHT_MAX; i++)
            change_a_timer();
        for (int i = 0; i < 8 && task_commands.length < IN_FLIGHT_MAX; i++)
            put_or_cancel_a_task();
    }
    pass_time_until(steady_now_us() + dice_below(&dice, 500));
    delayqd_kill(&server);
    take_what_has_come(steady_now_us() + PATIENCE_US);
    unanswered_at_kills += timer_changes.length;
    g_queue_clear_full(&task_commands, g_free);
    wire_close(producer);
    wire_close(worker);
}

static bool shows(const json_t *job, struct timer timer)
{
    if (!job || !timer.due_version)
        return !job && !timer.due_version;
    g_autofree char *payload = payload_of(timer.payload_version);
    return member_number(job, "due_ms") == due_ms_of(timer.due_version) &&
           g_str_equal(member_string(job, "payload"), payload);
}

/* A timer must be as its last answered change left it, or as one of the unanswered ones would. */
static void check_timers(int round)
{
    for (long index = 0; index < TIMERS; index++)
        wire_send(producer, "GET timers %ld", index);
    for (long index = 0; index < TIMERS; index++) {
        const char *reply = wire_expect(producer, "*");
        json_t *job = g_str_has_prefix(reply, "OK ") ? json_loads(reply + 3, 0, NULL) : NULL;
        for (GList *link = timer_changes.head; link; link = link->next) {
            const struct timer_change *change = link->data;
            if (change->index == index && shows(job, change->after))
                answered[index] = change->after;
        }
        require(shows(job, answered[index]), "round %d: timer %ld should have version %ld: %.300s",
                round, index, answered[index].due_version, reply);
        foretold[index] = answered[index];
        json_decref(job);
    }
    g_queue_clear_full(&timer_changes, g_free);
}

static void finish_the_tasks(void)
{
    work("OK", "SUB tasks prefetch=%d lease=1h", IN_FLIGHT_MAX);
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (!strstr(ask("OK *", "STATS tasks"), "\"waiting\":0,\"ready\":0,\"leased\":0,")) {
        require(steady_now_us() < deadline_us, "tasks are stuck: %s", producer->reply);
        take_what_has_come(steady_now_us() + 1000);
    }
}

START_TEST(whatever_was_answered_outlives_a_crash)
{
    dice = dice_seeded(9);
    for (int round = 0; round < ROUNDS; round++) {
        load_and_kill();
        scene_begin();
        check_timers(round);
    }
    finish_the_tasks();

    long delivered = 0, cancelled = 0;
    for (long i = 0; i < task_count; i++) {
        require(!tasks[i].accepted || tasks[i].may_have_ended, "task %ld was lost", i);
        delivered += tasks[i].delivered;
        cancelled += tasks[i].cancelled_in_time;
    }
    /* The load was real, and the kills came in the middle of it. */
    ck_assert_int_gt(delivered, ROUNDS);
    ck_assert_int_gt(cancelled, ROUNDS);
    ck_assert_int_gt(unanswered_at_kills, ROUNDS);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_test(tests, whatever_was_answered_outlives_a_crash);
}
