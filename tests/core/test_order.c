#include "daemon/core/index.h"
#include "daemon/core/order.h"
#include "daemon/core/table.h"
#include "tests/support/dice.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

#include <stdlib.h>

enum { JOBS_MAX = 30000, ROUNDS = 6 };

static struct memory memory;
static struct jobs jobs;
static job_handle held[JOBS_MAX];
static size_t held_count;

static int by_key(const void *a, const void *b)
{
    const struct job *left = job_at(&jobs, *(const job_handle *)a);
    const struct job *right = job_at(&jobs, *(const job_handle *)b);
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    return left->sequence < right->sequence ? -1 : 1;
}

static job_handle make_job(struct dice *dice, int64_t time, uint64_t sequence)
{
    job_handle job = pool_take(&jobs.records);
    *job_at(&jobs, job) = (struct job){.digest = {dice_next(dice), dice_next(dice)},
                                       .time = time,
                                       .sequence = sequence & SEQUENCE_MASK};
    return held[held_count++] = job;
}

static job_handle unhold(size_t at)
{
    job_handle job = held[at];
    held[at] = held[--held_count];
    return job;
}

static void expect_sorted_walk(struct order *order, struct dice *dice)
{
    qsort(held, held_count, sizeof *held, by_key);
    require(order->count == held_count, "it counts %u of %zu", order->count, held_count);
    require(order_first(order, &jobs) == (held_count ? held[0] : 0), "the first is wrong");
    for (int probe = 0; held_count && probe < 50; probe++) {
        size_t at = (size_t)dice_below(dice, (long)held_count);
        int64_t time = job_at(&jobs, held[at])->time;
        while (at < held_count && job_at(&jobs, held[at])->time == time)
            at++;
        require(order_count_until(order, &jobs, time) == at, "the count up to a time is wrong");
    }
    struct key after = KEY_FIRST;
    size_t seen = 0;
    job_handle page[300];
    for (size_t count;
         (count = order_after(order, &jobs, after, page, 1 + (size_t)dice_below(dice, 300)));) {
        require(seen + count <= held_count && memcmp(page, held + seen, count * sizeof *page) == 0,
                "the walk is wrong after %zu jobs", seen);
        seen += count;
        after = order_key(order, &jobs, page[count - 1]);
    }
    require(seen == held_count, "the walk ended after %zu of %zu", seen, held_count);
}

/* Random, rising, falling, all at one instant, and a few delays mixed. */
static int64_t time_in_pattern(int pattern, struct dice *dice, int64_t number)
{
    int64_t times[] = {dice_below(dice, 1000000), number, -number, 7,
                       number + dice_below(dice, 3) * 5000};
    return times[pattern];
}

START_TEST(an_order_agrees_with_a_sort)
{
    struct dice dice = dice_seeded((uint64_t)_i + 1);
    struct order order = {0};
    jobs_init(&jobs, &memory);
    int64_t number = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t goal = (size_t)dice_below(&dice, JOBS_MAX); held_count < goal; number++)
            order_add(&order, &jobs,
                      make_job(&dice, time_in_pattern(_i, &dice, number), (uint64_t)number));
        if (round % 2)
            expect_sorted_walk(&order, &dice);
        for (size_t goal = round == ROUNDS - 1 ? 0 : held_count / 20; held_count > goal;) {
            job_handle job = unhold(round % 4 == 1 ? held_count - 1
                                                   : (size_t)dice_below(&dice, (long)held_count));
            order_remove(&order, &jobs, job);
            pool_give(&jobs.records, job);
        }
        expect_sorted_walk(&order, &dice);
        require(jobs.leaves.count <= held_count / 8 + 8, "%zu leaves for %zu jobs",
                jobs.leaves.count, held_count);
    }
    ck_assert_ptr_null(order.root);
    jobs_deinit(&jobs);
}

/* A handle comes back with another key, in the same order or the other, before either is read. */
START_TEST(changes_that_were_put_off_come_out_the_same)
{
    struct dice dice = dice_seeded((uint64_t)_i + 20);
    struct order orders[2] = {{0}};
    jobs_init(&jobs, &memory);
    int64_t number = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int step = 0; step < JOBS_MAX; step++, number++) {
            if (held_count && dice_below(&dice, 100) < (round % 3 == 2 ? 60 : 40)) {
                long among = dice_below(&dice, 2) ? 1 : (long)held_count;
                job_handle job = unhold(held_count - 1 - (size_t)dice_below(&dice, among));
                order_remove(&orders[job_at(&jobs, job)->lane], &jobs, job);
                pool_give(&jobs.records, job);
            } else {
                job_handle job =
                    make_job(&dice, time_in_pattern(_i, &dice, number), (uint64_t)number);
                job_at(&jobs, job)->lane = dice_below(&dice, 4) == 0;
                order_add(&orders[job_at(&jobs, job)->lane], &jobs, job);
            }
        }
        for (size_t at = held_count; at--;) {
            if (job_at(&jobs, held[at])->lane) {
                order_remove(&orders[1], &jobs, held[at]);
                pool_give(&jobs.records, unhold(at));
            }
        }
        ck_assert_ptr_null(orders[1].root);
        expect_sorted_walk(&orders[0], &dice);
    }
    order_deinit(&orders[0], &jobs);
    ck_assert_uint_eq(jobs.leaves.count, 0);
    jobs_deinit(&jobs);
}

/* Even, skewed so that the tables differ in depth, and forged: all alike, at the very end. */
static uint32_t hash_in_pattern(int pattern, struct dice *dice)
{
    uint32_t even = (uint32_t)dice_next(dice) & ~UINT32_C(0xffff);
    uint32_t hashes[] = {even, dice_below(dice, 300) ? even >> dice_below(dice, 4) : UINT32_MAX,
                         dice_below(dice, 5) ? even : UINT32_MAX};
    return hashes[pattern];
}

static void count_job(void *count, job_handle job)
{
    *(size_t *)count += job != 0;
}

START_TEST(the_index_finds_what_it_holds_and_nothing_else)
{
    static struct index index;
    struct dice dice = dice_seeded(9);
    jobs_init(&jobs, &memory);
    for (int round = 0; round < (_i == 2 ? 1 : ROUNDS); round++) {
        while (held_count < JOBS_MAX) {
            job_handle job = make_job(&dice, 0, 0);
            /* Crowd two shards, with hashes that often are the same. */
            struct digest *digest = &job_at(&jobs, job)->digest;
            digest->high >>= INDEX_SHARD_BITS - 1;
            digest->low = hash_in_pattern(_i, &dice);
            index_add(&index, &memory, *digest, job);
        }
        size_t visited = 0;
        index_each(&index, count_job, &visited);
        ck_assert_uint_eq(visited, held_count);
        require(index.shards[0].depth >= 3 && index.shards[0].depth <= 7, "its depth is %d",
                index.shards[0].depth);
        while (held_count > (size_t)(round % 2 ? JOBS_MAX / 5 : JOBS_MAX / 500)) {
            job_handle job = unhold((size_t)dice_below(&dice, (long)held_count));
            struct digest digest = job_at(&jobs, job)->digest;
            require(index_find(&index, &jobs.records, digest) == job, "a job is lost");
            index_remove(&index, &memory, digest, job);
            require(!index_find(&index, &jobs.records, digest), "a removed job is found");
            pool_give(&jobs.records, job);
        }
        require(round % 2 || (!index.shards[0].depth && index.shards[0].halvings >= 2),
                "it has not shrunk");
    }
    index_deinit(&index);
    jobs_deinit(&jobs);
}

START_TEST(a_search_stays_inside_a_table_that_is_crowded_at_its_end)
{
    struct memory none = {0};
    struct table table = table_build(&none, 16, 0, NULL, 0);
    for (job_handle job = 1; job <= 100; job++) {
        table_insert(&table, &none, (struct slot){HASH_EMPTY - 1 - 2 * job, job});
        struct slots all = table_slots(&table);
        struct table rebuilt = table_build(&none, 16, 0, &all, 1);
        ck_assert_ptr_eq(table_seek(&table, HASH_EMPTY - 1), table.slots + 15 + job);
        ck_assert_ptr_eq(table_seek(&rebuilt, HASH_EMPTY - 1), rebuilt.slots + 15 + job);
        free(rebuilt.slots);
    }
    free(table.slots);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, an_order_agrees_with_a_sort, 0, 5);
    tcase_add_loop_test(tests, changes_that_were_put_off_come_out_the_same, 0, 5);
    tcase_add_test(tests, a_search_stays_inside_a_table_that_is_crowded_at_its_end);
    tcase_add_loop_test(tests, the_index_finds_what_it_holds_and_nothing_else, 0, 3);
}
