#pragma once

#include "protocol/reply.h"

/* Each with its terminator. */
enum { DURATION_TEXT_MAX = 40, INSTANT_TEXT_MAX = 32, RATE_TEXT_MAX = 64 };

/* The most words that are tried together, to find a time that lacks its quotes. */
enum { WHEN_WORDS_MAX = 8 };

/* Any form of <when> but "dead", rounded up to the microsecond. A delay is at most
 * DURATION_US_MAX, and an instant between INSTANT_US_MIN and INSTANT_US_MAX. Whether a time that
 * needs a zone will do is for the caller to say. */
bool when_parse(struct text text, struct when *when, struct error *err);

/* The same, but such a time may name its zone, which `zone` gets. Else that is empty. */
bool when_parse_with_zone(struct text text, struct when *when, struct text *zone,
                          struct error *err);

/* A time that needs a zone as a WHEN_LOCAL's us, given what the zone's clocks show now. */
int64_t when_local_us(struct when when, int64_t now_local_us);

/* From 0 to DURATION_US_MAX, rounded up. */
bool duration_parse(struct text text, int64_t *us, struct error *err);

/* The same. An error suggests only values within these bounds, which the caller checks. */
bool duration_parse_for(struct text text, int64_t min_us, int64_t max_us, int64_t *us,
                        struct error *err);

/* Read one word of numbers with units, such as "1h30m", whatever their size. A payload may not
 * start with such a word, so this leaves out the rarer spellings, such as PT5M and 5ns. */
bool plain_delay_read(struct text text, int64_t *us);

static inline bool is_delay_with_units(struct text text)
{
    return plain_delay_read(text, &(int64_t){0});
}

/* Whether it starts as any spelling of a duration does. */
bool duration_may_start(struct text text);

static inline bool delay_may_start(char first)
{
    return ascii_is_digit(first) || first == '+' || first == '.';
}

/* "100/s", "5/m" or "3/10s". */
bool rate_parse(struct text text, struct rate *rate, struct error *err);

/* These are exact, and parse back: "1h30m", "2027-03-01T01:00:00.25Z", "100/s". A negative
 * duration is written as 0s, and an instant outside the years 0000-9999 as the nearest inside. */
void duration_format(char out[DURATION_TEXT_MAX], int64_t us);
void instant_format(char out[INSTANT_TEXT_MAX], int64_t unix_us);
void rate_format(char out[RATE_TEXT_MAX], struct rate rate);
