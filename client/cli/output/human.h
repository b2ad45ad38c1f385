#pragma once

#include <stdint.h>

/* Values as people read them. Use `.string` within the statement, or keep the struct. */
struct phrase {
    char string[80];
};

struct phrase human_count(int64_t count);      /* 1,234,567 */
struct phrase human_bytes(int64_t bytes);      /* 1.5 MiB */
struct phrase human_duration(int64_t us);      /* 340us, 2.5ms, 29m, 3h 5m */
struct phrase human_distance(int64_t unix_us); /* in 29m, 5s ago */
struct phrase human_instant(int64_t unix_us);  /* 2027-03-01 09:00:00 +08:00 (in 29m) */
struct phrase exact_instant(int64_t unix_us);  /* 2027-03-01T01:00:00Z */

/* "1 job", "2,000 jobs". */
struct phrase human_amount(int64_t count, const char *noun);

int64_t unix_now_us(void);
