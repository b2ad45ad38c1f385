#pragma once

#include "protocol/text.h"

#include <stdint.h>

/* Numbers and units of time, as durations, instants and rates share them. */

#define US_PER_MINUTE INT64_C(60000000)
#define US_PER_HOUR (60 * US_PER_MINUTE)
#define US_PER_DAY (24 * US_PER_HOUR)

/* A decimal number. */
struct amount {
    int64_t whole;        /* INT64_MAX if it is too large */
    struct text fraction; /* the digits after its point */
};

/* Take "12", "1.5" or ".5" off the front of `rest`. */
bool amount_take(struct text *rest, struct amount *amount);

/* That many units, rounded up, whatever the number of digits. Too much gives INT64_MAX. */
int64_t amount_us(struct amount amount, int64_t unit_us);

/* The microseconds in a unit; 0 for an unknown one, and for "M", which could be months. */
int64_t unit_find(struct text name);

/* As amount_us, for the name of a unit, which may also be one of µs or ns. False if it is none. */
bool amount_in_unit(struct amount amount, struct text unit, int64_t *us);

/* Write a fraction of a unit, a power of ten, as ".25", or nothing for 0. Gives the new end. */
char *fraction_put(char *to, int64_t us, int64_t unit_us);
