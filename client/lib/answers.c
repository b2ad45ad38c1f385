#include "client/lib/answers.h"

#include "client/lib/decode.h"
#include "client/lib/encode.h"
#include "client/lib/system.h"

void answers_init(struct answers *answers, struct exchange *exchange)
{
    *answers = (struct answers){.exchange = exchange, .timeout_ms = exchange->timeout_ms};
    TAILQ_INIT(&answers->delayed);
}

static void tell(struct lease *lease, const struct delayq_reply *reply)
{
    delayq_handler *handler = lease->answer.handler;
    lease->answer.handler = NULL;
    lease->answer.awaited_until_ms = 0;
    if (handler)
        handler(lease->answer.context, reply);
}

static void tell_failure(struct lease *lease, const struct delayq_reply *failure)
{
    struct delayq_reply reply;
    reply_copy(&reply, failure);
    if (lease->answer.may_have_arrived)
        reply.status = DELAYQ_UNKNOWN;
    tell(lease, &reply);
}

void answers_deinit(struct answers *answers)
{
    struct delayq_reply failure;
    exchange_explain(answers->exchange, &failure);
    for (struct lease *lease = TAILQ_FIRST(&answers->delayed), *next; lease; lease = next) {
        next = TAILQ_NEXT(lease, link);
        tell_failure(lease, &failure);
        lease_destroy(lease);
    }
}

static void delay(struct answers *answers, struct lease *lease)
{
    lease->tag = 0;
    if (TAILQ_EMPTY(&answers->delayed))
        answers->retry_at_ms = monotonic_ms() + UNAVAILABLE_RETRY_MS;
    TAILQ_INSERT_TAIL(&answers->delayed, lease, link);
    answers->awaited += lease->answer.awaited_until_ms != 0;
}

static delayq_handler on_reply;

static bool commit(struct answers *answers, struct lease *lease)
{
    struct buffer *out = &answers->exchange->output;
    buffer_add(out, verdict_verb(lease->answer.verdict));
    lease_add_name(lease, out);
    buffer_add(out, buffer_text(&lease->answer.arguments));
    buffer_add(out, TEXT("\r\n"));
    return exchange_commit(answers->exchange, on_reply, lease);
}

static void send_by_receipt(struct answers *answers, struct lease *lease)
{
    lease->tag = 0;
    if (!commit(answers, lease))
        delay(answers, lease);
}

static void on_reply(void *context, const struct delayq_reply *reply)
{
    struct lease *lease = context;
    enum delayq_status status = reply->status;
    bool is_unheard =
        status == DELAYQ_UNKNOWN || status == DELAYQ_UNREACHABLE || status == DELAYQ_UNAVAILABLE;
    lease->answer.may_have_arrived |= status == DELAYQ_UNKNOWN;
    if (is_unheard && lease_receipt(lease)) {
        if (monotonic_ms() >= lease->answer.awaited_until_ms)
            tell_failure(lease, reply);
        delay(lease->answer.owner, lease);
        return;
    }
    if (status == DELAYQ_NOT_FOUND && lease->tag && lease_receipt(lease)) {
        send_by_receipt(lease->answer.owner, lease);
        return;
    }
    /* An ACK by receipt finds any firing that has not ended, so the earlier try has ended it. */
    struct delayq_reply done;
    if (status == DELAYQ_NOT_FOUND && lease->answer.may_have_arrived &&
        lease->answer.verdict == DELAYQ_ACK) {
        reply_set(&done, DELAYQ_OK, NULL);
        reply = &done;
    }
    tell(lease, reply);
    lease_destroy(lease);
}

static bool send_first(struct answers *answers, struct lease *lease)
{
    lease->answer.owner = answers;
    if (!lease->answer.arguments.failed && commit(answers, lease))
        return true;
    lease_destroy(lease);
    return false;
}

bool answers_send(struct answers *answers, struct lease *lease)
{
    lease->answer.awaited_until_ms = monotonic_ms() + answers->timeout_ms;
    return send_first(answers, lease);
}

void answers_release(struct answers *answers, struct lease *unstarted)
{
    unstarted->answer.verdict = DELAYQ_RELEASE;
    unstarted->answer.owner = answers;
    if (!lease_has_name(unstarted))
        lease_destroy(unstarted);
    else if (!unstarted->tag)
        delay(answers, unstarted);
    else
        send_first(answers, unstarted);
}

void answers_retry(struct answers *answers)
{
    struct lease *lease = TAILQ_FIRST(&answers->delayed);
    TAILQ_INIT(&answers->delayed);
    answers->awaited = 0;
    for (struct lease *next; lease; lease = next) {
        next = TAILQ_NEXT(lease, link);
        send_by_receipt(answers, lease);
    }
}
