#include "tests/faults/traffic.h"

#include "tests/net/rig.h"
#include "tests/support/dice.h"
#include "tests/webhook/receiver.h"

#include <stdlib.h>

enum {
    DELAY_US_MAX = 60000,
    UNANSWERED_MAX = 200,
    FAILS_ONCE_IN = 7,
    CHURNED_JOBS = 40,
    KEEPERS = 200,
    KEEPER_BYTES = 1000,
};

enum way { TO_ENDPOINT, TO_URL, TO_SUBSCRIBER, WAYS };
static const char *const queues[WAYS] = {"t.endpoint", "t.url", "t.subscriber"};

struct task {
    enum way way;
    int64_t earliest_ms, accepted_ms; /* on the wall clock */
    int deliveries, deliveries_needed;
    bool cancel_sent, cancelled_in_time;
};

/* What the next reply is for. */
struct errand {
    enum { ERRAND_PUT, ERRAND_CANCEL, ERRAND_OTHER } kind;
    long task;
};

static struct receiver receiver;
static struct dice dice;
static GArray *tasks;
static GQueue errands;
static int64_t latest_due_ms[WAYS];
static struct traffic_totals totals;

static struct task *task_numbered(long number)
{
    require(number >= 0 && number < tasks->len, "there is no task %ld", number);
    return &g_array_index(tasks, struct task, number);
}

static void await_reply(struct errand errand)
{
    g_queue_push_tail(&errands, g_memdup2(&errand, sizeof errand));
}

static void put_task(void)
{
    long number = tasks->len, delay_us = dice_below(&dice, DELAY_US_MAX);
    long throw = dice_below(&dice, 3 * WAYS);
    enum way way = MIN(throw, TO_SUBSCRIBER);
    bool fails_once = way != TO_ENDPOINT && number % FAILS_ONCE_IN == 0;
    struct task task = {.way = way,
                        .earliest_ms = (wall_now_us() + delay_us) / US_PER_MS,
                        .deliveries_needed = 1 + fails_once};
    g_array_append_val(tasks, task);
    char url[80] = "";
    if (way == TO_URL && fails_once)
        g_snprintf(url, sizeof url, "url=http://127.0.0.1:%d/400,204?n=%ld", receiver.http, number);
    wire_send(worker, "PUT %s id=" TASK_PREFIX "%0*ld %s %ldus payload %ld", queues[way],
              TASK_DIGITS, number, url, delay_us, number);
    await_reply((struct errand){ERRAND_PUT, number});
}

static void cancel_task(void)
{
    long number = tasks->len - 1 - dice_below(&dice, MIN(tasks->len, 30));
    struct task *task = task_numbered(number);
    task->cancel_sent = true;
    wire_send(worker, "CANCEL %s " TASK_PREFIX "%0*ld", queues[task->way], TASK_DIGITS, number);
    await_reply((struct errand){ERRAND_CANCEL, number});
}

/* No job that fell due after this one was both due and accepted may have overtaken it. Calls to the
 * URL run side by side, so their arrivals have no order. */
static void check_order(const struct task *task, const char *id, int64_t due_ms)
{
    int64_t *latest = &latest_due_ms[task->way];
    if (task->way != TO_URL && task->accepted_ms) {
        require(*latest <= MAX(due_ms, task->accepted_ms),
                "%s of %s, due at %ld and accepted by %ld, was overtaken by one due at %ld", id,
                queues[task->way], due_ms, task->accepted_ms, *latest);
        totals.ordered++;
    }
    *latest = MAX(*latest, due_ms);
}

static struct task *take_delivery(const char *id, int64_t due_ms, int64_t at_ms,
                                  struct text payload)
{
    long number = strtol(id + strlen(TASK_PREFIX), NULL, 10);
    struct task *task = task_numbered(number);
    g_autofree char *expected = g_strdup_printf("payload %ld", number);
    require(text_equal(payload, text_of(expected)), "%s is garbled", id);
    require(at_ms >= task->earliest_ms, "%s came early", id);
    require(!task->cancelled_in_time, "%s came after a plain OK to its CANCEL", id);
    if (!task->deliveries++)
        check_order(task, id, due_ms);
    totals.deliveries++;
    return task;
}

static void take_job(const struct wire_job *job)
{
    int64_t at_us = job->received_us - steady_now_us();
    const struct task *task =
        take_delivery(job->id, job->due_ms, (at_us + wall_now_us() + 1) / US_PER_MS,
                      (struct text){job->payload, job->size});
    if (task->deliveries < task->deliveries_needed)
        wire_send(worker, "NACK %ld reason=\"not yet\"", job->tag);
    else
        wire_send(worker, "ACK %ld", job->tag);
    await_reply((struct errand){.kind = ERRAND_OTHER});
}

static void take_webhook(const json_t *request)
{
    size_t size;
    g_autofree guchar *body = g_base64_decode(member_string(request, "body"), &size);
    take_delivery(member_string(request, "delayq-id"),
                  strtol(member_string(request, "delayq-due"), NULL, 10),
                  member_number(request, "at_ms"), (struct text){(char *)body, size});
    totals.webhooks++;
}

static void take_reply(void)
{
    g_autofree struct errand *errand = g_queue_pop_head(&errands);
    const char *reply = wire_expect(worker, errand->kind == ERRAND_CANCEL ? "*" : "OK*");
    if (errand->kind == ERRAND_PUT) {
        task_numbered(errand->task)->accepted_ms = wall_now_us() / US_PER_MS + 1;
        totals.accepted++;
    } else if (errand->kind == ERRAND_CANCEL && g_str_equal(reply, "OK")) {
        struct task *task = task_numbered(errand->task);
        require(!task->deliveries, "task %ld was delivered, yet its CANCEL got a plain OK",
                errand->task);
        task->cancelled_in_time = true;
        totals.cancelled_in_time++;
    }
}

static void take_all(int64_t deadline_us)
{
    while (wire_job_by(worker, deadline_us))
        take_job(worker->job);
    while (!g_queue_is_empty(&worker->replies))
        take_reply();
    while (receiver_poll(&receiver))
        take_webhook(receiver.request);
}

static void begin_scene(void)
{
    scene_begin();
    work("OK", "SUB %s prefetch=32 lease=1h", queues[TO_SUBSCRIBER]);
}

void traffic_begin(const char *const *arguments)
{
    dice = dice_seeded(7);
    tasks = g_array_new(false, false, sizeof(struct task));
    receiver_start(&receiver, (const char *[]){NULL});
    const char *config = rig_write(NULL,
                                   "webhook-allow = 127.0.0.1/32\n[endpoint one]\n"
                                   "url = http://127.0.0.1:%d/204\nconcurrency = 1\n",
                                   receiver.http);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "--config", config, NULL);
    if (arguments)
        g_strv_builder_addv(builder, (const char **)arguments);
    server.arguments = (const char *const *)g_strv_builder_end(builder);
    begin_scene();

    ask("OK *", "QUEUE %s endpoint=one", queues[TO_ENDPOINT]);
    ask("OK *", "QUEUE %s backoff=10ms url=http://127.0.0.1:%d/204", queues[TO_URL], receiver.http);
    ask("OK *", "QUEUE %s backoff=10ms retain=1s", queues[TO_SUBSCRIBER]);
    g_autofree char *payload = letters(KEEPER_BYTES, 0);
    g_autofree char *put = g_strconcat("PUT keepers id=# 1w keeper # ", payload, NULL);
    ask_many(KEEPERS, "OK *", put);
}

void traffic_step(int commands, int64_t wait_us)
{
    for (; commands > 0 && errands.length < UNANSWERED_MAX; commands--)
        if (tasks->len && dice_below(&dice, 5) == 0)
            cancel_task();
        else
            put_task();
    take_all(steady_now_us() + wait_us);
    require(!worker->ended, "the daemon closed the connection");
}

void traffic_churn(size_t payload_size)
{
    if (errands.length >= UNANSWERED_MAX)
        return;
    g_autofree char *payload = g_strnfill(payload_size, 'c');
    g_autofree char *words =
        g_strdup_printf("churn id=%ld if-exists=replace", dice_below(&dice, CHURNED_JOBS));
    send_counted_put(worker, words, "1d", text_of(payload));
    await_reply((struct errand){.kind = ERRAND_OTHER});
}

void traffic_crash(void)
{
    delayqd_kill(&server);
    take_all(steady_now_us() + PATIENCE_US);
    totals.cut_off += errands.length;
    g_queue_clear_full(&errands, g_free);
    wire_close(producer);
    wire_close(worker);
    begin_scene();
}

static void drain(const char *queue)
{
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (errands.length || !strstr(ask("OK *", "STATS %s", queue),
                                     "\"waiting\":0,\"ready\":0,\"leased\":0,\"dead\":0,")) {
        require(steady_now_us() < deadline_us, "%s is stuck: %s", queue, producer->reply);
        traffic_step(0, 5 * US_PER_MS);
    }
}

struct traffic_totals traffic_end(void)
{
    for (enum way way = 0; way < WAYS; way++)
        drain(queues[way]);
    take_all(0);
    for (long number = 0; number < tasks->len; number++) {
        const struct task *task = task_numbered(number);
        require(!task->accepted_ms || task->cancel_sent ||
                    task->deliveries >= task->deliveries_needed,
                "task %ld was lost", number);
    }
    g_autofree char *payload = letters(KEEPER_BYTES, 0);
    for (long number = 0; number < KEEPERS; number++) {
        g_autofree char *whole = g_strdup_printf("*\"keeper %ld %s\"*", number, payload);
        ask(whole, "GET keepers %ld", number);
    }
    scene_end();
    receiver_stop(&receiver);
    g_array_unref(tasks);
    g_strfreev((char **)server.arguments);
    return totals;
}
