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

/* A parsed cron expression: a bit for each value that matches. */
struct cron {
    uint64_t minutes;
    uint32_t hours, days;
    uint16_t months;
    uint8_t weekdays;
    bool either_day;    /* neither day field starts with `*` */
    bool follows_clock; /* the minute or the hour starts with `*` */
};

/* Also refuses an expression that can never fire. */
bool cron_parse(struct text expression, struct cron *cron, struct error *err);

/* The first firing strictly after `after_us`, in Unix time; INT64_MAX if there is none. */
int64_t cron_next(const struct cron *cron, const struct zone *zone, int64_t after_us);

static inline bool cron_equal(const struct cron *a, const struct cron *b)
{
    return a->minutes == b->minutes && a->hours == b->hours && a->days == b->days &&
           a->months == b->months && a->weekdays == b->weekdays && a->either_day == b->either_day &&
           a->follows_clock == b->follows_clock;
}
