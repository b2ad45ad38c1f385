#include "daemon/engine/state/receipt.h"

#include "daemon/engine/state/clock.h"
#include "daemon/engine/state/job.h"

#include <sodium.h>
#include <xxhash.h>

enum { SEAL_BYTES = 10, SEALED_BYTES = sizeof(struct receipt) + SEAL_BYTES };
enum { BASE64 = sodium_base64_VARIANT_URLSAFE_NO_PADDING };
static_assert(SEALED_BYTES * 4 == RECEIPT_CODE_BYTES * 3, "the code is their base64");

/* A receipt shows a job's digest, so what is sealed starts with a byte that no id has. */
static struct digest seal_of(const struct state *state, struct text queue, const void *receipt)
{
    char bytes[1 + sizeof(struct receipt)] = "";
    memcpy(bytes + 1, receipt, sizeof(struct receipt));
    return digest_of(state, queue, BYTES_OF(bytes));
}

static uint64_t firing_of(const struct state *state, job_handle job)
{
    struct job_status status = job_status(&state->store.jobs, state_job(state, job));
    /* The due time too, as a restored backup may count its firings again. */
    int64_t parts[] = {(int64_t)status.sequence, status.progress.firing, status_due(&status).us,
                       status.progress.since};
    return XXH3_64bits(parts, sizeof parts);
}

static struct digest key_of_delivery(uint64_t delivery)
{
    return (struct digest){delivery, delivery};
}

void receipt_attach(struct state *state, struct lease *lease, uint64_t delivery)
{
    lease->delivery = key_of_delivery(delivery);
    index_add(&state->receipts, &state->store.memory, lease->delivery, lease->handle);
}

void receipt_detach(struct state *state, struct lease *lease)
{
    if (!delivery_of(lease))
        return;
    index_remove(&state->receipts, &state->store.memory, lease->delivery, lease->handle);
    lease->delivery = (struct digest){0};
}

struct text receipt_issue(struct state *state, struct lease *lease, char room[RECEIPT_BYTES_MAX])
{
    /* Sequence numbers follow the time, and the seed differs in each process. */
    uint64_t sequence = take_sequence(state);
    receipt_attach(state, lease,
                   XXH3_64bits_withSeed(&sequence, sizeof sequence, state->setup.seed) | 1);
    struct receipt receipt = {state_job(state, lease->job)->digest, firing_of(state, lease->job),
                              delivery_of(lease)};
    struct digest seal = seal_of(state, lease->queue->name.text, &receipt);
    unsigned char sealed[SEALED_BYTES];
    memcpy(mempcpy(sealed, &receipt, sizeof receipt), &seal, SEAL_BYTES);
    *room = 'r';
    sodium_bin2base64(room + 1, RECEIPT_CODE_BYTES + 1, sealed, sizeof sealed, BASE64);
    char *end =
        text_put(text_put(room + 1 + RECEIPT_CODE_BYTES, TEXT(".")), lease->queue->name.text);
    return (struct text){room, (size_t)(end - room)};
}

/* libsodium's decoder takes constant time, and was the largest cost of a TAKE and its ACK. */
static bool decode(const char *code, unsigned char sealed[SEALED_BYTES])
{
    /* Each digit's value, plus one. */
#define TWO(c, value) [c] = (value) + 1, [(c) + 1] = (value) + 2
#define EIGHT(c, value)                                                                            \
    TWO(c, value), TWO((c) + 2, (value) + 2), TWO((c) + 4, (value) + 4), TWO((c) + 6, (value) + 6)
#define LETTERS(c, value)                                                                          \
    EIGHT(c, value), EIGHT((c) + 8, (value) + 8), EIGHT((c) + 16, (value) + 16),                   \
        TWO((c) + 24, (value) + 24)
    static const uint8_t values[256] = {LETTERS('A', 0), LETTERS('a', 26), EIGHT('0', 52),
                                        TWO('8', 60),    ['-'] = 63,       ['_'] = 64};
    bool is_valid = true;
    for (size_t at = 0; at < SEALED_BYTES; at += 3) {
        uint32_t bits = 0;
        for (int digit = 0; digit < 4; digit++) {
            uint32_t value = values[(unsigned char)*code++];
            is_valid &= value != 0;
            bits = bits << 6 | (value - 1);
        }
        for (size_t byte = 0; byte < 3; byte++)
            sealed[at + byte] = (unsigned char)(bits >> (16 - 8 * byte));
    }
    return is_valid;
}

bool receipt_read(const struct state *state, struct text word, struct receipt *receipt)
{
    struct text queue = receipt_queue(word);
    unsigned char sealed[SEALED_BYTES];
    if (!queue.size || !decode(word.data + 1, sealed))
        return false;
    memcpy(receipt, sealed, sizeof *receipt);
    struct digest seal = seal_of(state, queue, receipt);
    return sodium_memcmp(&seal, sealed + sizeof *receipt, SEAL_BYTES) == 0;
}

struct lease *receipt_find_lease(const struct state *state, const struct receipt *receipt)
{
    uint32_t handle =
        index_find(&state->receipts, &state->leases, key_of_delivery(receipt->delivery));
    return handle ? pool_at(&state->leases, handle) : NULL;
}

job_handle receipt_find_job(const struct state *state, const struct receipt *receipt)
{
    job_handle job = find_job(state, receipt->job);
    return job && !state_has_ended(state_job(state, job)->state) &&
                   firing_of(state, job) == receipt->firing
               ? job
               : 0;
}
