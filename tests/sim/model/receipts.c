/* TAKE, and leases that outlive their connections. */

#include "tests/sim/model/model.h"

#include "daemon/engine/state/receipt.h"

#include <jansson.h>
#include <sodium.h>

struct model_receipt *model_issue_receipt(struct model_lease *lease, struct text text)
{
    struct receipt parts[2] = {0};
    insist(!model_receipt(text), "a receipt is issued again");
    insist(receipt_queue(text).size &&
               sodium_base642bin((unsigned char *)parts, sizeof parts, text.data + 1,
                                 RECEIPT_CODE_BYTES, NULL, NULL, NULL,
                                 sodium_base64_VARIANT_URLSAFE_NO_PADDING) == 0,
           "%.*s is no receipt", TEXT_ARGS(text));
    struct model_receipt *receipt = model_allocate(sizeof *receipt);
    *receipt = (struct model_receipt){model_intern(text), parts->delivery, lease,
                                      lease->job->firing, .since = lease->job->since};
    g_ptr_array_add(model.receipts, receipt);
    return receipt;
}

struct model_receipt *model_receipt(struct text text)
{
    const char *interned = model_intern(text);
    EACH (struct model_receipt, receipt, model.receipts)
        if (receipt->text == interned)
            return receipt;
    return NULL;
}

static struct model_receipt *receipt_of(uint64_t delivery)
{
    EACH (struct model_receipt, receipt, model.receipts)
        if (receipt->delivery == delivery)
            return receipt;
    world_fail("a lease has no receipt");
}

bool model_receipt_names_firing(const struct model_receipt *receipt)
{
    const struct model_job *job = receipt->lease->job;
    return job->exists && !state_has_ended(job->state) && job->firing == receipt->firing &&
           job->since == receipt->since;
}

void model_take_begins(struct model_client *client, const struct request *request)
{
    client->take.queue = model_queue(request->queue);
    client->take.count = request_number(request, OPTION_AMOUNT, 1);
    client->take.lease_us = request_number(request, OPTION_LEASE, LEASE_US_DEFAULT);
    client->take.deadline = client->read_at + request_number(request, OPTION_WAIT, 0);
    client->take.batch = 0;
    g_ptr_array_set_size(client->take.receipts, 0);
}

void model_take_gets(struct model_client *client, struct model_lease *lease, struct text receipt)
{
    const struct model_job *job = lease->job;
    insist(job->queue == client->take.queue && client->take.receipts->len < client->take.count,
           "client %d takes a job unasked", client->number);
    EACH (struct model_receipt, other, client->take.receipts)
        insist(!job->is_suspect && !other->lease->is_alone, "a suspect is taken beside other jobs");
    lease->is_alone = job->is_suspect;
    lease->lease_us = client->take.lease_us;
    lease->deadline = model.now[STEADY_CLOCK] + lease->lease_us;
    client->take.batch = MAX(client->take.batch, MAX(job->timed_batch, job->queue->settings.batch));
    g_ptr_array_add(client->take.receipts, model_issue_receipt(lease, receipt));
}

void model_take_ends(struct model_client *client, const char *reply)
{
    json_auto_t *json = reply ? json_loads(reply + strlen("OK "), 0, NULL) : NULL;
    const json_t *jobs = json_object_get(json, "jobs");
    GPtrArray *receipts = client->take.receipts;
    insist(!reply || (jobs && json_array_size(jobs) == receipts->len), "TAKE answers %.200s",
           reply);
    EACH (struct model_receipt, receipt, receipts) {
        const json_t *job = json_array_get(jobs, receipt_at);
        insist(!reply ||
                   g_str_equal(json_string_value(json_object_get(job, "receipt")), receipt->text),
               "TAKE gives another receipt");
        receipt->is_known = true;
        receipt->lease->ending.kind = receipts->len > 1 ? ENDING_ABANDONED : ENDING_LAPSED;
    }
    client->take.queue = NULL;
    model_reply_decided(client, reply, client->take.batch);
}

void model_lease_detached(uint64_t delivery, int64_t until)
{
    struct model_lease *lease = receipt_of(delivery)->lease;
    if (lease->client) {
        insist(model.is_cut_off, "a subscriber's lease outlives its connection with no stop");
        g_ptr_array_remove(lease->client->leases, lease);
        lease->ending.kind = ENDING_RELEASED;
        lease->lease_us = lease->subscription->lease_us;
    } else {
        insist(until >= lease->deadline, "a lease is cut short");
    }
    lease->client = NULL;
    lease->is_detached = true;
    lease->deadline = until;
}

void model_detached_ends(uint64_t delivery, const struct ending *ending)
{
    struct model_lease *lease = receipt_of(delivery)->lease;
    bool is_given_back = ending->kind == ENDING_RELEASED &&
                         (!lease->is_detached || (model.is_stopping && lease->job->lease != lease));
    insist(is_given_back || lease->deadline <= model.now[STEADY_CLOCK],
           "promise 4: the lease of %s %s ends for no reason", lease->job->queue->name,
           lease->job->id);
    if (is_given_back)
        lease->ending.kind = ENDING_RELEASED;
    lease->has_ending = true;
    lease->is_over |= lease->job->lease != lease;
}

void model_lease_restored(uint64_t delivery, int64_t until)
{
    struct model_receipt *receipt = receipt_of(delivery);
    struct model_lease *lease = receipt->lease;
    struct model_job *job = lease->job;
    /* It may have ended since, in a run of which nothing has lasted. */
    insist(lease->is_detached, "a lease that a connection held is taken up");
    lease->is_over = lease->has_ending = false;
    lease->deadline = until;
    lease->group = job->group;
    lease->was_limited = model_limits_groups(job->queue);
    g_ptr_array_add(job->queue->leases, lease);
    /* A purge that the model did at once may have yet to come to it. */
    if (model_receipt_names_firing(receipt))
        job->lease = lease;
    else
        insist(!job->exists || job->state == STATE_PURGED,
               "the lease of %s %s is taken up for another firing", job->queue->name, job->id);
    job->was_leased = true;
}
