/* The limiter under random requests: it keeps every bound, and forgets no waiter. */

#include "daemon/engine/api/limiter.h"
#include "tests/support/dice.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

enum { CALLS_MAX = 6, OWNERS = 60, ENDPOINTS = 20, QUEUES = 8, STEPS = 5000 };
enum { PAYLOAD_BYTES_MAX = 2 * CALL_BYTES };

static struct owner {
    struct permit *permit;
    int endpoint;
    bool is_woken;
    long bytes; /* of its call; 0 while it has none */
} owners[OWNERS];

static struct dice dice;

static int below(int bound)
{
    return (int)dice_below(&dice, bound);
}

static void wake(void *owner)
{
    ((struct owner *)owner)->is_woken = true;
}

static int concurrency_of(int endpoint)
{
    return 1 + endpoint % 4;
}

static void request(struct limiter *limiter, struct owner *owner)
{
    owner->endpoint = below(1 + below(ENDPOINTS));
    char endpoint = (char)('a' + owner->endpoint), queue = (char)('a' + below(1 + below(QUEUES)));
    owner->permit = limiter_request(
        limiter,
        &(struct permit_request){
            {&endpoint, 1}, {&queue, 1}, (uint32_t)concurrency_of(owner->endpoint), wake, owner});
}

static void start_if_woken(struct owner *owner)
{
    bool was_woken = owner->is_woken;
    owner->is_woken = false;
    if (!was_woken || !permit_confirm(owner->permit))
        return;
    long bytes = 0, calls = 0;
    for (const struct owner *other = owners; other < owners + OWNERS; other++) {
        bytes += other->bytes;
        calls += other->bytes && other->endpoint == owner->endpoint;
    }
    ck_assert_int_lt(bytes, 2L * CALLS_MAX * CALL_BYTES);
    ck_assert_int_lt(calls, concurrency_of(owner->endpoint));
    long payload_size = below(4) ? 0 : below(PAYLOAD_BYTES_MAX);
    permit_use(owner->permit, (size_t)payload_size);
    owner->bytes = CALL_BYTES + 2 * payload_size;
}

static void release(struct owner *owner)
{
    if (owner->bytes)
        permit_report(owner->permit, below(2));
    permit_release(owner->permit);
    *owner = (struct owner){0};
}

START_TEST(bounds_hold_and_every_waiter_gets_its_turn)
{
    dice = dice_seeded((uint64_t)_i);
    struct limiter *limiter = limiter_create(&(struct limiter_setup){CALLS_MAX, CALL_BYTES, 0});
    for (int step = 0; step < STEPS; step++) {
        struct owner *owner = &owners[below(OWNERS)];
        if (!owner->permit)
            request(limiter, owner);
        else if (owner->bytes || !below(20))
            release(owner);
        else
            start_if_woken(owner);
    }
    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (struct owner *owner = owners; owner < owners + OWNERS; owner++) {
            is_busy = is_busy || owner->bytes || owner->is_woken;
            if (owner->bytes)
                release(owner);
            else
                start_if_woken(owner);
        }
    }
    for (struct owner *owner = owners; owner < owners + OWNERS; owner++)
        require(!owner->permit, "seed %d leaves a waiter with no call under way", _i);
    limiter_destroy(limiter);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, bounds_hold_and_every_waiter_gets_its_turn, 0, 30);
}
