#include "tests/chaos/checker.h"

#include "protocol/limits.h"

enum {
    FINDINGS_SHOWN_MAX = 12,
    /* Longer than any fault holds a message up, and much less than a wrong clock's minute. */
    TRANSIT_US_MAX = 15 * 1000 * 1000,
    /* Each first delivery is compared with this many before it. */
    ORDER_REACH = 300,
};

struct findings {
    GString *text;
    int count;
};

static void find(struct findings *findings, const char *what, const struct trace *trace,
                 const struct trace *other)
{
    if (++findings->count > FINDINGS_SHOWN_MAX)
        return;
    g_string_append_printf(findings->text, "%s\n", what);
    trace_describe(trace, findings->text);
    if (other)
        trace_describe(other, findings->text);
}

static bool is_put(const struct act *act)
{
    return act->action == DO_PUT || act->action == DO_REPLACE;
}

static bool sets_time(const struct act *act)
{
    return is_put(act) || act->action == DO_MOVE;
}

static bool met_job(const struct act *act)
{
    return act->answer == ANSWER_PRESENT || act->answer == ANSWER_LATE;
}

static bool took_effect(const struct act *act)
{
    return act->action != DO_GET && (met_job(act) || (is_put(act) && act->answer == ANSWER_ABSENT));
}

static bool explains(const struct trace *trace, const struct act *act,
                     const struct arrival *arrival)
{
    if (!sets_time(act) || act->sent_us > arrival->at_us || act->version != arrival->version)
        return false;
    if (act->answer == ANSWER_NONE)
        return arrival->due_ms >= act->earliest_us / US_PER_MS - 1;
    int64_t after_us = (arrival->due_ms - act->due_ms) * US_PER_MS;
    return took_effect(act) &&
           (trace->every_us ? after_us >= 0 && after_us % trace->every_us == 0 : after_us == 0);
}

/* The act that set the time of this firing, or NULL. An answered one is preferred. */
static const struct act *cause_of(const struct trace *trace, const struct arrival *arrival)
{
    const struct act *cause = NULL;
    for (unsigned at = 0; at < trace->acts->len; at++) {
        const struct act *act = trace_act(trace, at);
        if (explains(trace, act, arrival) && (!cause || act->answer != ANSWER_NONE))
            cause = act;
    }
    return cause;
}

/* What is known of a job just before one of its acts. */
struct knowledge {
    const struct act *last; /* the last act that is known to have taken effect */
    bool maybe_cancelled, maybe_renewed;
};

static bool must_exist(const struct trace *trace, const struct knowledge *known, int64_t by_us)
{
    if (!known->last || !sets_time(known->last) || known->maybe_cancelled)
        return false;
    for (unsigned at = 0; !trace->every_us && at < trace->arrivals->len; at++) {
        const struct arrival *arrival = trace_arrival(trace, at);
        const struct act *cause = cause_of(trace, arrival);
        if (arrival->acked_us && arrival->acked_us <= by_us && cause &&
            (cause == known->last || cause->answer == ANSWER_NONE))
            return false;
    }
    return true;
}

static bool must_be_gone(const struct trace *trace, const struct knowledge *known, int64_t since_us)
{
    if (known->maybe_renewed)
        return false;
    if (!known->last || known->last->action == DO_CANCEL)
        return true;
    for (unsigned at = 0; !trace->every_us && at < trace->arrivals->len; at++) {
        const struct arrival *arrival = trace_arrival(trace, at);
        if (arrival->confirmed_us && arrival->confirmed_us < since_us &&
            cause_of(trace, arrival) == known->last)
            return true;
    }
    return false;
}

static void check_answers(struct findings *findings, const struct trace *trace)
{
    struct knowledge known = {0};
    for (unsigned at = 0; at < trace->acts->len; at++) {
        const struct act *act = trace_act(trace, at);
        if (act->answer == ANSWER_ABSENT && must_exist(trace, &known, act->answered_us))
            find(findings, "lost: a command did not find a job that was answered", trace, NULL);
        if (met_job(act) && must_be_gone(trace, &known, act->sent_us))
            find(findings, "undead: a command found a job that cannot be there", trace, NULL);
        int64_t added_us = act->due_ms * US_PER_MS - act->earliest_us;
        if (sets_time(act) && took_effect(act) &&
            (added_us < -2 * US_PER_MS || added_us > TRANSIT_US_MAX))
            find(findings, "mistimed: an answer has the wrong due time", trace, NULL);

        if (took_effect(act))
            known.last = act;
        known.maybe_cancelled |= act->answer == ANSWER_NONE && act->action == DO_CANCEL;
        known.maybe_renewed |= act->answer == ANSWER_NONE && sets_time(act);
    }
    if (must_exist(trace, &known, INT64_MAX))
        find(findings, "lost: a job that was answered ended with no ACK", trace, NULL);
    if (trace->every_us && took_effect(trace_act(trace, 0)) &&
        trace->arrivals->len < SERIES_ARRIVALS)
        find(findings, "lost: a series stopped", trace, NULL);
}

/* Whether a later act ended this firing and was answered without "late". */
static bool was_stopped_in_time(const struct trace *trace, const struct act *cause)
{
    if (cause->answer == ANSWER_NONE && cause->action == DO_REPLACE)
        return false;
    for (const struct act *act = cause + 1; act <= trace_act(trace, trace->acts->len - 1); act++) {
        /* From here on, the id may belong to a new job. */
        if (is_put(act) && (act->answer == ANSWER_NONE || act->answer == ANSWER_ABSENT))
            return false;
        /* An act with no answer may have come after a MOVE, but did nothing after a CANCEL. */
        if (took_effect(act) && act->answer == ANSWER_PRESENT &&
            (act->action == DO_CANCEL || cause->answer != ANSWER_NONE))
            return true;
    }
    return false;
}

static bool came_long_after_its_end(const struct trace *trace, const struct act *cause,
                                    const struct arrival *arrival)
{
    for (const struct act *act = cause + 1; act <= trace_act(trace, trace->acts->len - 1); act++)
        if (took_effect(act) && arrival->at_us > act->answered_us + TRANSIT_US_MAX)
            return cause->answer != ANSWER_NONE;
    return false;
}

/* A copy that a fault held up can come at any time, but its ACK cannot be confirmed. */
static void check_pair(struct findings *findings, const struct trace *trace,
                       const struct arrival *first, const struct arrival *second)
{
    bool is_same_firing = first->due_ms == second->due_ms && first->version == second->version;
    if (is_same_firing && first->confirmed_us && second->confirmed_us)
        find(findings, "undead: a job came again after its ACK was confirmed", trace, NULL);
    if (trace->every_us && second->due_ms < first->due_ms && second->confirmed_us)
        find(findings, "undead: a series went back to a firing that had ended", trace, NULL);
    if (first->webhook_id && is_same_firing != (first->webhook_id == second->webhook_id))
        find(findings, "misnamed: webhook-id does not stand for one firing", trace, NULL);
}

static void check_arrivals(struct findings *findings, const struct trace *trace)
{
    for (unsigned at = 0; at < trace->arrivals->len; at++) {
        const struct arrival *arrival = trace_arrival(trace, at);
        const struct act *cause = cause_of(trace, arrival);
        if (!cause)
            find(findings, "unasked: no command explains a delivery", trace, NULL);
        else if (arrival->at_us < MAX(cause->earliest_us, arrival->due_ms * US_PER_MS))
            find(findings, "early: a job came before its time", trace, NULL);
        else if (was_stopped_in_time(trace, cause))
            find(findings, "not final: a job came in spite of a plain OK", trace, NULL);
        else if (came_long_after_its_end(trace, cause, arrival))
            find(findings, "undead: a job came long after it was removed", trace, NULL);
        for (unsigned before = 0; before < at; before++)
            check_pair(findings, trace, trace_arrival(trace, before), arrival);
    }
}

struct debut {
    const struct trace *trace;
    const struct act *cause;
    int64_t at_us;
};

static void add_debuts(GArray *debuts, const struct trace *trace)
{
    const struct act *seen = NULL;
    for (unsigned at = 0; trace->is_ordered && at < trace->arrivals->len; at++) {
        const struct arrival *arrival = trace_arrival(trace, at);
        struct debut debut = {trace, cause_of(trace, arrival), arrival->at_us};
        if (debut.cause && debut.cause->answer != ANSWER_NONE && (!seen || debut.cause > seen)) {
            seen = debut.cause;
            g_array_append_val(debuts, debut);
        }
    }
}

static int by_queue_and_time(const void *left, const void *right)
{
    const struct debut *a = left, *b = right;
    return strcmp(a->trace->queue, b->trace->queue)
               ?: (a->at_us > b->at_us) - (a->at_us < b->at_us);
}

/* It must have been in the queue before the other could start. Due times are rounded. */
static bool goes_before(const struct act *one, const struct act *other)
{
    /* What takes the place of a leased job waits for that lease to end, and others may pass it. */
    if (one->answer == ANSWER_LATE)
        return false;
    if (one->is_absolute && other->is_absolute && one->due_ms == other->due_ms)
        return one->answered_us < other->sent_us;
    return one->due_ms + 1 < other->due_ms &&
           one->answered_us < MAX(other->sent_us, other->due_ms * US_PER_MS);
}

static void check_order(struct findings *findings, GArray *debuts)
{
    g_array_sort(debuts, by_queue_and_time);
    for (unsigned at = 0; at < debuts->len; at++) {
        const struct debut *debut = &g_array_index(debuts, struct debut, at);
        for (const struct debut *before = debut - MIN(at, ORDER_REACH); before < debut; before++) {
            if (before->trace->queue == debut->trace->queue && before->at_us < debut->at_us &&
                goes_before(debut->cause, before->cause)) {
                find(findings, "out of order: a job was overtaken", debut->trace, before->trace);
                break;
            }
        }
    }
}

char *checker_judge(const struct history *history)
{
    struct findings findings = {g_string_new(""), 0};
    g_autoptr(GArray) debuts = g_array_new(false, false, sizeof(struct debut));
    for (unsigned id = 0; id < history->traces->len; id++) {
        check_answers(&findings, history->traces->pdata[id]);
        check_arrivals(&findings, history->traces->pdata[id]);
        add_debuts(debuts, history->traces->pdata[id]);
    }
    check_order(&findings, debuts);
    if (findings.count > FINDINGS_SHOWN_MAX)
        g_string_append_printf(findings.text, "and %d more\n", findings.count - FINDINGS_SHOWN_MAX);
    return g_string_free(findings.text, false);
}
