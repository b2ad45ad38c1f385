#include "daemon/core/histogram.h"
#include "daemon/core/names.h"
#include "daemon/core/pool.h"
#include "daemon/core/settings.h"
#include "tests/support/dice.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

#include <stdio.h>

enum { NAMES = 2000 };

static struct text name_of(long number)
{
    static char room[16];
    return (struct text){room, (size_t)snprintf(room, sizeof room, "q%04ld", number)};
}

START_TEST(names_are_found_and_walked_in_order)
{
    static struct name nodes[NAMES];
    static bool present[NAMES];
    struct memory memory = {0};
    struct names names = {.seed = 5};
    struct dice dice = dice_seeded(4);
    for (int step = 0; step < 10 * NAMES; step++) {
        long number = dice_below(&dice, NAMES);
        require(names_find(&names, name_of(number)) == (present[number] ? &nodes[number] : NULL),
                "name %ld is wrong", number);
        if (present[number])
            names_remove(&names, &nodes[number]);
        else
            names_add(&names, &memory, &nodes[number], name_of(number));
        present[number] = !present[number];
    }
    for (long number = 0; number < NAMES; number++) {
        struct text texts[] = {TEXT("none"), name_of(number), name_of(number)};
        const struct name *guesses[3];
        size_t count = names_guess(&names, texts, 3, guesses);
        require(present[number] ? count == 2 && guesses[1] == &nodes[number] : count == 0,
                "the guess at name %ld is wrong", number);
    }
    struct text after = TEXT("");
    for (long number = 1200; number < 1300; number++) {
        if (!present[number])
            continue;
        ck_assert_ptr_eq(names_next(&names, TEXT("q12"), after), &nodes[number]);
        after = nodes[number].text;
    }
    ck_assert_ptr_null(names_next(&names, TEXT("q12"), after));
    for (struct name *name; (name = names_any(&names));)
        names_remove(&names, name);
    ck_assert_uint_eq(names.count, 0);
    names_deinit(&names);
}

START_TEST(the_backoff_doubles_with_jitter_up_to_its_ceiling)
{
    const struct settings settings = {.backoff = TEXT("1ms"), .max_backoff_us = 10000};
    const int64_t lows[] = {1000, 2000, 4000, 8000, 8000, 8000};
    const int64_t highs[] = {1250, 2500, 5000, 10000, 10000, 10000};
    for (uint32_t failures = 1; failures <= 6; failures++) {
        struct wait_range range = backoff_range(&settings, TEXT(""), failures);
        ck_assert_int_eq(range.low, lows[failures - 1]);
        ck_assert_int_eq(range.high, highs[failures - 1]);
    }
    ck_assert_int_eq(backoff_range(&(struct settings){0}, TEXT(""), ATTEMPTS_MAX).high,
                     MAX_BACKOFF_US_DEFAULT);
    ck_assert_int_eq(backoff_range(&(struct settings){.backoff = TEXT("1d")}, TEXT(""), 3).low,
                     86400 * US_PER_S);
}

START_TEST(a_list_of_waits_is_exact_and_its_last_repeats)
{
    const struct settings settings = {.backoff = TEXT("1h"), .max_backoff_us = 10000};
    const int64_t seconds[] = {15, 15, 30, 180, 180};
    for (uint32_t failures = 1; failures <= 5; failures++) {
        struct wait_range range = backoff_range(&settings, TEXT("15s,15s,30s,3m"), failures);
        ck_assert_int_eq(range.low, seconds[failures - 1] * US_PER_S);
        ck_assert_int_eq(range.high, range.low);
    }
}

START_TEST(a_histogram_is_right_to_an_eighth_and_forgets)
{
    struct memory memory = {0};
    struct histogram *histogram = NULL;
    ck_assert_int_eq(histogram_quantile(histogram, 500), 0);
    for (int64_t duration = 1; duration <= 1000; duration++)
        histogram_add(&histogram, &memory, 0, duration * 501 % 1000 + 1);
    ck_assert_int_eq(histogram_quantile(histogram, 500), 511);
    ck_assert_int_eq(histogram_quantile(histogram, 1000), 1023);
    histogram_add(&histogram, &memory, 600 * US_PER_S, 5);
    ck_assert_int_eq(histogram_quantile(histogram, 1000), 5);
    free(histogram);
}

START_TEST(a_pool_gives_back_its_empty_chunks_one_at_a_time)
{
    enum { CHUNKS = 5, ITEMS = CHUNKS * POOL_CHUNK_ITEMS };
    static uint32_t handles[ITEMS];
    struct memory spare = {0};
    struct pool pool;
    pool_init(&pool, &spare, sizeof(uint64_t));
    for (int round = 0; round < 2; round++) {
        for (size_t at = 0; at < ITEMS; at++)
            handles[at] = pool_take(&pool);
        for (size_t at = 0; at < ITEMS; at++)
            pool_give(&pool, handles[at * 7919 % ITEMS]);
        /* Three chunks come into use again before they are looked at. */
        size_t again = round ? 2 * POOL_CHUNK_ITEMS + 1 : 0;
        for (size_t at = 0; at < again; at++)
            handles[at] = pool_take(&pool);
        int trims = 0;
        while (pool_trim(&pool))
            trims++;
        ck_assert_int_eq(trims, round ? CHUNKS - 3 : CHUNKS - 1);
        for (size_t at = 0; at < again; at++)
            *(uint64_t *)pool_at(&pool, handles[at]) = at;
    }
    ck_assert_uint_eq(pool.chunk_count, CHUNKS + 1);
    pool_deinit(&pool);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, names_are_found_and_walked_in_order);
    tcase_add_test(tests, the_backoff_doubles_with_jitter_up_to_its_ceiling);
    tcase_add_test(tests, a_list_of_waits_is_exact_and_its_last_repeats);
    tcase_add_test(tests, a_pool_gives_back_its_empty_chunks_one_at_a_time);
    tcase_add_test(tests, a_histogram_is_right_to_an_eighth_and_forgets);
}
