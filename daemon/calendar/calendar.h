#pragma once

#include "protocol/reply.h"

/* The time zones that have been loaded. Only the first use of a zone reads a file. They and their
 * zones are for one thread at a time. */
struct zones;
/* One zone, valid as long as its `zones`. NULL stands for UTC. */
struct zone;

struct zones *zones_create(void);
void zones_destroy(struct zones *zones);
/* Have another thread read the zone's file. True once zones_find need not wait for that. The
 * eventfd is signalled then, and zones_poll says so once. */
bool zones_preload(struct zones *zones, struct text name, int notify_fd);
bool zones_poll(struct zones *zones);
bool zones_find(struct zones *zones, struct text name, const struct zone **zone, struct error *err);

/* The Unix time of a local one. A time that the clocks skip gives the end of the gap; one that
 * they repeat gives its first pass. */
int64_t zone_resolve(const struct zone *zone, int64_t local_us);
/* The same for any <when> that needs a zone. */
int64_t zone_resolve_when(const struct zone *zone, struct when when, int64_t now_us);

/* A parsed cron expression: a bit for each value that matches. */
struct cron {
    uint64_t seconds, minutes;
    /* Seven bits, from Sunday on, for each of a month's first to fifth such days, and its last. */
    uint64_t weekdays;
    uint32_t hours, days;
    uint32_t last_days; /* L is bit 0, and L-3 bit 3 */
    uint32_t workdays;  /* 15W is bit 15, and LW bit 0 */
    uint16_t months;
    bool either_day;    /* neither day field starts with `*` or is `?` */
    bool follows_clock; /* the minute or the hour starts with `*`, or with a step such as 0/15 */
};
enum { CRON_LAST_WEEK = 5 };

/* Also refuses an expression that can never fire. */
bool cron_parse(struct text expression, struct cron *cron, struct error *err);

/* The first firing strictly after `after_us`, in Unix time; INT64_MAX if there is none. */
int64_t cron_next(const struct cron *cron, const struct zone *zone, int64_t after_us);

/* A bit for each day that the two day fields match, in a month that starts on this weekday. */
uint64_t cron_days_of_month(const struct cron *cron, int first_weekday, int length);

static inline bool cron_equal(const struct cron *a, const struct cron *b)
{
    return memcmp(a, b, offsetof(struct cron, follows_clock) + sizeof a->follows_clock) == 0;
}
