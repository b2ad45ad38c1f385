#include "tests/chaos/producers.h"

enum {
    TRACE_INTERVAL_US = 8 * 1000,
    BACK_OFF_US = 30 * 1000,
    SERIES_PATIENCE_US = 30 * 1000 * 1000,
    TRACES_MAX = 1000 * 1000,
    RUNS_AWAKE_MAX = 300,
    SLEEPERS_MAX = 400,
};

static int soonest_first(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    const struct run *a = left, *b = right;
    return (a->next_us > b->next_us) - (a->next_us < b->next_us);
}

static void schedule(struct producers *producers, struct run *run, int64_t wait_us)
{
    run->next_us = steady_now_us() + wait_us;
    g_queue_insert_sorted(&producers->agenda, run, soonest_first, NULL);
}

static void wake(struct producers *producers, struct run *run)
{
    producers->runs_awake++;
    schedule(producers, run, 0);
}

static void start_trace(struct producers *producers, struct dice *dice)
{
    if (producers->is_resting || steady_now_us() < producers->next_trace_us ||
        producers->runs_awake >= RUNS_AWAKE_MAX || producers->history->traces->len >= TRACES_MAX)
        return;
    producers->next_trace_us = steady_now_us() + TRACE_INTERVAL_US;
    wake(producers, run_create(producers->history, dice));
    if (producers->sleepers->len > SLEEPERS_MAX)
        wake(producers, g_ptr_array_steal_index_fast(producers->sleepers,
                                                     (unsigned)dice_below(dice, SLEEPERS_MAX)));
}

static bool awaits_firings(const struct run *run)
{
    if (!run->scenario->repeats || !run->step)
        return false;
    const struct act *put = trace_act(run->trace, 0);
    return put->answer == ANSWER_ABSENT && run->trace->arrivals->len < SERIES_ARRIVALS &&
           wall_now_us() < put->answered_us + SERIES_PATIENCE_US;
}

static struct run *take_run(struct producer *producer)
{
    struct producers *producers = producer->all;
    start_trace(producers, &producer->dice);
    for (GList *link = producers->agenda.head; link; link = link->next) {
        struct run *run = link->data;
        if (run->next_us > steady_now_us())
            break;
        if ((run->node == ANY_NODE || run->node == producer->node) && !awaits_firings(run)) {
            g_queue_delete_link(&producers->agenda, link);
            return run;
        }
    }
    return NULL;
}

static void advance(struct producer *producer, struct run *run, enum answer answer)
{
    struct producers *producers = producer->all;
    bool is_last = run->step == run->scenario->step_count - 1;
    bool is_answered = answer != ANSWER_NONE && answer != ANSWER_ERR;
    bool was_never_put = !run->step && answer == ANSWER_ERR;
    if (is_last && !is_answered && run_needs_last_step(run)) {
        schedule(producers, run, BACK_OFF_US);
        return;
    }
    run->step += !is_last;
    if (is_last || was_never_put) {
        producers->runs_awake--;
        /* A PUT with no answer may land after the last step, which is then needed again. */
        if (run_needs_last_step(run) && trace_act(run->trace, 0)->answer == ANSWER_NONE &&
            !producers->is_finishing)
            g_ptr_array_add(producers->sleepers, run);
        else
            g_free(run);
    } else if (run->step == 1 && run->scenario->sleeps) {
        producers->runs_awake--;
        g_ptr_array_add(producers->sleepers, run);
    } else {
        schedule(producers, run, run_gap_us(run, &producer->dice));
    }
}

/* False if there was nothing to do, or the node could not do it. */
static bool take_step(struct producer *producer, struct wire *wire)
{
    struct history *history = producer->all->history;
    g_mutex_lock(&history->lock);
    struct run *run = take_run(producer);
    g_mutex_unlock(&history->lock);
    if (!run)
        return false;
    enum answer answer = run_act(run, history, &producer->dice, wire, producer->node);
    g_mutex_lock(&history->lock);
    advance(producer, run, answer);
    g_mutex_unlock(&history->lock);
    return answer != ANSWER_NONE && answer != ANSWER_ERR;
}

static void *produce(void *context)
{
    struct producer *producer = context;
    struct wire *wire = NULL;
    while (!producer->all->should_stop) {
        /* Between commands, anything to read is the end of the connection. */
        if (wire && (wire->ended || poll_until(&(struct pollfd){wire->socket, POLLIN, 0}, 1, 0)))
            g_clear_pointer(&wire, wire_close);
        wire = wire ?: wire_try_open(producer->all->ports[producer->node]);
        if (!wire || !take_step(producer, wire))
            pass_time_until(steady_now_us() + dice_below(&producer->dice, 2 * BACK_OFF_US));
    }
    g_clear_pointer(&wire, wire_close);
    return NULL;
}

void producers_start(struct producers *producers, struct history *history, const int *ports)
{
    *producers = (struct producers){
        .history = history, .ports = ports, .sleepers = g_ptr_array_new(), .is_resting = true};
    for (int at = 0; at < PRODUCERS; at++) {
        struct producer *producer = &producers->each[at];
        *producer = (struct producer){producers, at % CHAOS_NODES, dice_seeded((uint64_t)at), NULL};
        producer->thread = g_thread_new("producer", produce, producer);
    }
}

void producers_resume(struct producers *producers)
{
    producers->is_resting = false;
}

void producers_rest(struct producers *producers)
{
    producers->is_resting = true;
    int64_t deadline_us = steady_now_us() + SERIES_PATIENCE_US + PATIENCE_US;
    while (producers->runs_awake) {
        require(steady_now_us() < deadline_us, "commands still fail, long after the last fault");
        pass_time_until(steady_now_us() + BACK_OFF_US);
    }
}

void producers_aim(struct producers *producers, int node, const char *queue)
{
    g_mutex_lock(&producers->history->lock);
    for (int at = 0; at < PRODUCERS_PER_NODE; at++)
        wake(producers, run_create_aimed(producers->history, node, queue));
    g_mutex_unlock(&producers->history->lock);
}

void producers_finish(struct producers *producers)
{
    producers_rest(producers);
    g_mutex_lock(&producers->history->lock);
    producers->is_finishing = true;
    while (producers->sleepers->len)
        wake(producers, g_ptr_array_steal_index_fast(producers->sleepers, 0));
    g_mutex_unlock(&producers->history->lock);
    producers_rest(producers);
    producers->should_stop = true;
    for (int at = 0; at < PRODUCERS; at++)
        g_thread_join(producers->each[at].thread);
    g_ptr_array_unref(producers->sleepers);
}
