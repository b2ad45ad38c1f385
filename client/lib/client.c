#include "client/lib/client.h"

#include "client/lib/decode.h"
#include "client/lib/encode.h"
#include "client/lib/job_json.h"
#include "client/lib/system.h"

#include <stdlib.h>

enum { RECONNECT_MS_MIN = 50, RECONNECT_MS_MAX = 2000, LEASE_MS_DEFAULT = 30000 };
/* A subscriber with other servers to turn to leaves one that is silent for so long. */
enum { SILENCE_MS_MAX = 3000 };

/* A program built against an older header passes fewer fields, and against a newer one more. */
static bool read_options(struct delayq_options *known, const void *given, size_t size)
{
    *known = (struct delayq_options){0};
    if (!given)
        return true;
    memcpy(known, given, size < sizeof *known ? size : sizeof *known);
    for (size_t i = sizeof *known; i < size; i++)
        if (((const char *)given)[i])
            return false;
    return true;
}

struct delayq *delayq_create_sized(const struct delayq_options *options, size_t options_size,
                                   struct delayq_reply *why)
{
    struct delayq_reply unwanted;
    why = why ? why : &unwanted;
    struct delayq_options known;
    if (!read_options(&known, options, options_size)) {
        reply_set(why, DELAYQ_INVALID, "an option needs a newer libdelayq than " DELAYQ_VERSION);
        return NULL;
    }
    if (known.timeout_ms < 0) {
        reply_set(why, DELAYQ_INVALID, "timeout_ms must be positive, or 0 for the default");
        return NULL;
    }
    struct delayq *client = calloc(1, sizeof *client);
    if (!client) {
        reply_set(why, DELAYQ_NO_MEMORY, "out of memory");
        return NULL;
    }
    known.server = known.server ? known.server : DELAYQ_DEFAULT_SERVER;
    known.timeout_ms = known.timeout_ms ? known.timeout_ms : DELAYQ_DEFAULT_TIMEOUT_MS;
    if (!exchange_init(&client->exchange, &known, &client->err)) {
        client_explain(client, DELAYQ_INVALID, why);
        free(client);
        return NULL;
    }
    client->subscriptions.exchange = &client->exchange;
    answers_init(&client->answers, &client->exchange);
    leases_init(&client->leases, &client->answers);
    reply_set(why, DELAYQ_OK, NULL);
    return client;
}

void delayq_destroy(struct delayq *client)
{
    if (!client)
        return;
    exchange_deinit(&client->exchange);
    answers_deinit(&client->answers);
    job_json_free_taken(client->taken);
    subscriptions_deinit(&client->subscriptions);
    leases_deinit(&client->leases);
    buffer_deinit(&client->kept);
    free(client);
}

const char *delayq_error(const struct delayq *client)
{
    return client->err.message;
}

enum delayq_status client_explain(const struct delayq *client, enum delayq_status status,
                                  struct delayq_reply *reply)
{
    return reply ? reply_set(reply, status, "%s", delayq_error(client)) : status;
}

static enum delayq_status fail(struct delayq *client, enum delayq_status status)
{
    error_set(&client->err, ERROR_FULL, "%s", delayq_status_text(status));
    return status;
}

static enum delayq_status commit(struct delayq *client, bool encoded, delayq_handler *handler,
                                 void *context)
{
    if (!encoded) {
        exchange_discard(&client->exchange);
        return DELAYQ_INVALID;
    }
    return exchange_commit(&client->exchange, handler, context) ? DELAYQ_OK
                                                                : fail(client, DELAYQ_NO_MEMORY);
}

size_t delayq_pending(const struct delayq *client)
{
    return exchange_pending(&client->exchange) + client->answers.awaited;
}

enum delayq_status delayq_send(struct delayq *client, const struct delayq_command *command,
                               delayq_handler *handler, void *context)
{
    struct buffer *out = &client->exchange.output;
    if (delayq_pending(client) >= DELAYQ_BACKLOG_COMMANDS_MAX ||
        buffer_size(out) >= DELAYQ_BACKLOG_BYTES_MAX)
        return fail(client, DELAYQ_BUSY);
    enum delayq_status status =
        commit(client, encode_command(out, command, &client->err), handler, context);
    exchange_push(&client->exchange);
    return status;
}

enum delayq_status delayq_subscribe(struct delayq *client,
                                    const struct delayq_subscription *subscription)
{
    struct delayq_subscription settings = *subscription;
    settings.prefetch = settings.prefetch ? settings.prefetch : 1;
    settings.lease_ms = settings.lease_ms ? settings.lease_ms : LEASE_MS_DEFAULT;
    if (!queue_pattern_check(settings.queue, &client->err))
        return DELAYQ_INVALID;
    if (settings.lease_ms < 0) {
        error_set(&client->err, ERROR_RANGE, "lease_ms must be positive, or 0 for the default");
        return DELAYQ_INVALID;
    }
    if (client->subscriptions.wanted >= DELAYQ_SUBSCRIPTIONS_MAX) {
        error_set(&client->err, ERROR_RANGE, "a client has at most %d subscriptions: use prefix*",
                  DELAYQ_SUBSCRIPTIONS_MAX);
        return DELAYQ_INVALID;
    }
    if (!subscriptions_add(&client->subscriptions, &settings))
        return fail(client, DELAYQ_NO_MEMORY);
    leases_expect(&client->leases, settings.lease_ms);
    if (client->exchange.connector.count > 1) {
        leases_expect(&client->leases, SILENCE_MS_MAX);
        if (client->exchange.timeout_ms > SILENCE_MS_MAX)
            client->exchange.timeout_ms = SILENCE_MS_MAX;
    }
    client->has_leased = client->leases.detached_have_changed = true;
    return DELAYQ_OK;
}

static void release_if_unwanted(struct delayq *client, struct lease *arrived)
{
    if (!subscriptions_cover(&client->subscriptions, arrived->job.queue))
        leases_release(&client->leases, arrived);
}

void delayq_unsubscribe(struct delayq *client, const char *queue)
{
    subscriptions_end(&client->subscriptions, queue);
    for (struct lease *lease = TAILQ_FIRST(&client->leases.arrived), *next; lease; lease = next) {
        next = TAILQ_NEXT(lease, link);
        release_if_unwanted(client, lease);
    }
}

static bool receive_job(void *context, const struct job_frame *frame)
{
    struct delayq *client = context;
    struct lease *arrived = NULL;
    if (!leases_add(&client->leases, frame, &arrived))
        return false;
    if (arrived)
        release_if_unwanted(client, arrived);
    return true;
}

const struct delayq_job *delayq_take(struct delayq *client)
{
    return (const struct delayq_job *)leases_start(&client->leases);
}

enum delayq_status delayq_answer_job(struct delayq *client, const struct delayq_job *job,
                                     const struct delayq_answer *answer, delayq_handler *handler,
                                     void *context)
{
    struct lease *lease = (struct lease *)job;
    if (!encode_answer_arguments(&lease->answer.arguments, answer, &client->err)) {
        buffer_deinit(&lease->answer.arguments);
        return DELAYQ_INVALID;
    }
    leases_finish(&client->leases, lease);
    if (!lease_has_name(lease)) {
        lease_destroy(lease);
        error_set(&client->err, ERROR_UNKNOWN, "its lease had ended");
        return DELAYQ_NOT_FOUND;
    }
    lease->answer.verdict = answer->verdict;
    lease->answer.handler = handler;
    lease->answer.context = context;
    return answers_send(&client->answers, lease) ? DELAYQ_OK : fail(client, DELAYQ_NO_MEMORY);
}

static bool is_open(const struct delayq *client)
{
    return client->exchange.connector.ready;
}

static bool is_closed(const struct delayq *client)
{
    return client->exchange.connector.transport.state == TRANSPORT_CLOSED;
}

static bool has_delayed_answers(const struct delayq *client)
{
    return !TAILQ_EMPTY(&client->answers.delayed);
}

/* Even with no command to send. */
static bool needs_connection(const struct delayq *client)
{
    return client->subscriptions.wanted || !TAILQ_EMPTY(&client->leases.started) ||
           has_delayed_answers(client);
}

static bool is_renewing(const struct delayq *client)
{
    return is_open(client) && needs_connection(client);
}

/* Doubling, and spread out by the clock so that many workers do not return at once. */
static void plan_reconnect(struct delayq *client)
{
    int64_t after_ms = client->exchange.answered ? 0 : client->reconnect_after_ms * 2;
    after_ms = after_ms < RECONNECT_MS_MIN ? RECONNECT_MS_MIN : after_ms;
    after_ms = after_ms > RECONNECT_MS_MAX ? RECONNECT_MS_MAX : after_ms;
    client->reconnect_after_ms = after_ms;
    client->reconnect_at_ms = monotonic_ms() + after_ms - monotonic_us() % (after_ms / 2);
}

static void recover(struct delayq *client)
{
    leases_disconnect(&client->leases);
    if (!client->has_leased && exchange_carry_over(&client->exchange))
        return;
    struct delayq_reply failure;
    exchange_explain(&client->exchange, &failure);
    plan_reconnect(client);
    client->has_leased = client->subscriptions.wanted > 0;
    subscriptions_forget(&client->subscriptions);
    exchange_drop(&client->exchange);
    subscriptions_tell(&client->subscriptions, &failure);
}

/* Only with nothing at stake on this connection. */
static bool should_try_next_server(const struct delayq *client)
{
    return client->exchange.unavailable && client->exchange.connector.count > 1 &&
           !exchange_pending(&client->exchange) && TAILQ_EMPTY(&client->leases.started) &&
           TAILQ_EMPTY(&client->leases.arrived);
}

void delayq_step(struct delayq *client)
{
    if (is_closed(client) && !exchange_pending(&client->exchange) &&
        (!needs_connection(client) || monotonic_ms() < client->reconnect_at_ms))
        return;
    /* Before any SUB, which after a crash would bring the same jobs again. */
    if (has_delayed_answers(client) &&
        (is_closed(client) || monotonic_ms() >= client->answers.retry_at_ms))
        answers_retry(&client->answers);
    subscriptions_resize(&client->subscriptions, &client->leases);
    subscriptions_sync(&client->subscriptions);
    /* Only a pending command puts a deadline on connecting. */
    if (is_closed(client) && needs_connection(client))
        leases_renew(&client->leases, monotonic_ms());
    /* Reading first finds a connection that died while idle, before a command is lost in it. */
    if (!exchange_receive(&client->exchange, receive_job, client)) {
        recover(client);
        return;
    }
    if (should_try_next_server(client)) {
        *text_put(client->exchange.failure, TEXT("it cannot serve now")) = '\0';
        recover(client);
        return;
    }
    subscriptions_resize(&client->subscriptions, &client->leases);
    int64_t now_ms = monotonic_ms();
    if (is_renewing(client))
        leases_renew(&client->leases, now_ms);
    if (!exchange_transmit(&client->exchange, now_ms))
        recover(client);
}

struct delayq_wait delayq_wait_for(const struct delayq *client)
{
    const struct exchange *exchange = &client->exchange;
    struct delayq_wait wait =
        connector_wait_for(&exchange->connector, buffer_size(&exchange->output) > 0);
    if (exchange_pending(exchange))
        wait.timeout_ms =
            is_closed(client) ? 0 : sooner(wait.timeout_ms, ms_until(exchange->deadline_ms));
    else if (is_closed(client) && needs_connection(client))
        wait.timeout_ms = ms_until(client->reconnect_at_ms);
    if (is_renewing(client))
        wait.timeout_ms = sooner(wait.timeout_ms, ms_until(client->leases.renew_at_ms));
    if (!is_closed(client) && has_delayed_answers(client))
        wait.timeout_ms = sooner(wait.timeout_ms, ms_until(client->answers.retry_at_ms));
    if (client->subscriptions.retry_at_ms)
        wait.timeout_ms = sooner(wait.timeout_ms, ms_until(client->subscriptions.retry_at_ms));
    return wait;
}
