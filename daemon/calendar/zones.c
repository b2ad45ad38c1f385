/* Zones by name, and their offsets from UTC. */

#include "daemon/calendar/span.h"
#include "protocol/amounts.h"
#include "protocol/names.h"
#include "protocol/times.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>

struct zone {
    char *name;
    GTimeZone *rules; /* NULL until the first use */
    GThread *loader;  /* gives the rules */
    atomic_bool loader_is_done;
    struct zones *all;
    /* Where each of GLib's intervals ends, found when first needed; 0 until then. */
    int64_t *ends_s;
    int last_interval;
    const struct zone *late_rules; /* if not NULL, stands in from LATE_RULES_FROM_S on */
};

/* July 2037. Past a zone file's last listed change, GLib 2.74 misreads Ireland's rule, whose
 * summer time is the standard one, and puts its winters at +02. London's clocks are the same. */
#define LATE_RULES_FROM_S INT64_C(2130019200)

/* Only listed names are opened: GLib would also take a path, or "UTC+3" as three hours west. */
struct zones {
    GArray *listed; /* of struct zone, in name order */
    int notify_fd;
    atomic_bool has_news;
};

static int compare_zones(const void *a, const void *b)
{
    return strcmp(((const struct zone *)a)->name, ((const struct zone *)b)->name);
}

/* A zone's line is "Z name ...", and an alias's is "L target name". */
static void list_names(GArray *listed, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    _Static_assert(ZONE_BYTES_MAX == 64, "the width in the formats below");
    char line[256], name[ZONE_BYTES_MAX + 1];
    while (fgets(line, sizeof line, file)) {
        if ((line[0] == 'Z' && sscanf(line, "%*s %64s", name) == 1) ||
            (line[0] == 'L' && sscanf(line, "%*s %*s %64s", name) == 1))
            g_array_append_vals(listed, &(struct zone){.name = g_strdup(name)}, 1);
    }
    fclose(file);
    g_array_sort(listed, compare_zones);
}

struct zones *zones_create(void)
{
    struct zones *zones = g_new0(struct zones, 1);
    zones->listed = g_array_new(false, false, sizeof(struct zone));
    const char *folder = getenv("TZDIR"); /* as GLib does */
    char *path = g_build_filename(folder ? folder : "/usr/share/zoneinfo", "tzdata.zi", NULL);
    list_names(zones->listed, path);
    g_free(path);
    return zones;
}

void zones_destroy(struct zones *zones)
{
    if (!zones)
        return;
    for (guint i = 0; i < zones->listed->len; i++) {
        struct zone *zone = &g_array_index(zones->listed, struct zone, i);
        if (zone->loader)
            zone->rules = g_thread_join(zone->loader);
        if (zone->rules)
            g_time_zone_unref(zone->rules);
        g_free(zone->ends_s);
        g_free(zone->name);
    }
    g_array_unref(zones->listed);
    g_free(zones);
}

static struct zone *find_listed(const struct zones *zones, struct text name)
{
    if (name.size > ZONE_BYTES_MAX || !text_is_printable(name))
        return NULL;
    char string[ZONE_BYTES_MAX + 1];
    *text_put(string, name) = '\0';
    return bsearch(&(struct zone){.name = string}, zones->listed->data, zones->listed->len,
                   sizeof(struct zone), compare_zones);
}

static struct text city_of(struct text name)
{
    const char *slash = name.size ? memrchr(name.data, '/', name.size) : NULL;
    return slash ? text_after(name, (size_t)(slash + 1 - name.data)) : name;
}

/* The same name in other letter case; else the same city; else the nearest spelling. */
static const char *zone_meant(const struct zones *zones, struct text typed)
{
    struct nearest nearest = {.typed = typed};
    const char *same_city = NULL;
    for (guint i = 0; i < zones->listed->len; i++) {
        const char *name = g_array_index(zones->listed, struct zone, i).name;
        if (text_equal_nocase(text_of(name), typed))
            return name;
        if (!same_city && text_equal_nocase(city_of(text_of(name)), city_of(typed)))
            same_city = name;
        nearest_offer(&nearest, name);
    }
    return same_city ? same_city : nearest.word;
}

static bool looks_like_offset(struct text name)
{
    for (size_t i = 1; i < name.size; i++)
        if ((name.data[i - 1] == '+' || name.data[i - 1] == '-') && ascii_is_digit(name.data[i]))
            return true;
    return false;
}

static bool refuse_name(const struct zones *zones, struct text name, struct error *err)
{
    /* No suggestion for GMT+3: its neighbour Etc/GMT+3 is three hours west. */
    if (looks_like_offset(name))
        return error_set(
            err, ERROR_UNKNOWN,
            "\"%s\" is an offset, not a time zone; name a place, such as Europe/Berlin",
            EXCERPT(name));
    /* The shortest names are abbreviations, where one letter is half the globe: PST, MST. */
    const char *meant = name.size <= ZONE_BYTES_MAX ? zone_meant(zones, name) : NULL;
    if (meant && (name.size > 4 || text_equal_nocase(city_of(text_of(meant)), name)))
        return error_set(err, ERROR_UNKNOWN, "unknown time zone \"%s\"; did you mean %s?",
                         EXCERPT(name), meant);
    return error_set(err, ERROR_UNKNOWN,
                     "unknown time zone \"%s\"; use an IANA name, such as Europe/Berlin or UTC",
                     EXCERPT(name));
}

static int interval_at(const struct zone *zone, int64_t unix_s)
{
    return g_time_zone_find_interval(zone->rules, G_TIME_TYPE_UNIVERSAL, unix_s);
}

static void *load_rules(void *context)
{
    struct zone *zone = context;
    GTimeZone *rules = g_time_zone_new_identifier(zone->name);
    zone->loader_is_done = zone->all->has_news = true;
    eventfd_write(zone->all->notify_fd, 1);
    return rules;
}

static bool is_irish(struct text name)
{
    return text_equal(name, TEXT("Europe/Dublin")) || text_equal(name, TEXT("Eire"));
}

bool zones_preload(struct zones *zones, struct text name, int notify_fd)
{
    struct zone *zone = find_listed(zones, name);
    if (!zone || zone->rules)
        return true;
    if (!zones->notify_fd)
        zones->notify_fd = notify_fd;
    if (!zone->loader) {
        zone->all = zones;
        zone->loader = g_thread_try_new("zone", load_rules, zone, NULL);
    }
    return (!is_irish(name) || zones_preload(zones, TEXT("Europe/London"), notify_fd)) &&
           (!zone->loader || zone->loader_is_done);
}

bool zones_poll(struct zones *zones)
{
    return zones->has_news && atomic_exchange(&zones->has_news, false);
}

bool zones_find(struct zones *zones, struct text name, const struct zone **zone, struct error *err)
{
    if (text_equal(name, TEXT("UTC"))) {
        *zone = NULL;
        return true;
    }
    if (zones->listed->len == 0)
        return error_set(
            err, ERROR_IO,
            "the server has no list of time zones (tzdata.zi); install tzdata there and "
            "restart delayqd, or use UTC");
    struct zone *found = find_listed(zones, name);
    if (!found)
        return refuse_name(zones, name, err);
    if (!found->rules) {
        if (is_irish(name) && !zones_find(zones, TEXT("Europe/London"), &found->late_rules, err))
            return false;
        found->rules =
            found->loader ? g_thread_join(found->loader) : g_time_zone_new_identifier(found->name);
        found->loader = NULL;
        found->loader_is_done = false;
        if (!found->rules)
            return error_set(
                err, ERROR_IO,
                "the server cannot read the rules of %s; check its tzdata package, and "
                "tzdata-legacy for an old name",
                found->name);
        found->last_interval = interval_at(found, CALENDAR_END_S);
        found->ends_s = g_new0(int64_t, (size_t)found->last_interval + 1);
    }
    *zone = found;
    return true;
}

/* GLib does not tell where an interval ends, so bisect for it. */
static int64_t interval_end(const struct zone *zone, int interval, int64_t inside_s)
{
    int64_t beyond_s = inside_s + INT64_C(366) * DAY_S;
    if (interval_at(zone, beyond_s) == interval)
        beyond_s = CALENDAR_END_S;
    while (beyond_s - inside_s > 1) {
        int64_t middle_s = inside_s + (beyond_s - inside_s) / 2;
        if (interval_at(zone, middle_s) == interval)
            inside_s = middle_s;
        else
            beyond_s = middle_s;
    }
    return beyond_s;
}

struct span zone_span(const struct zone *zone, int64_t unix_s)
{
    if (!zone)
        return (struct span){0, INT64_MAX};
    if (zone->late_rules && unix_s >= LATE_RULES_FROM_S)
        zone = zone->late_rules;
    int interval = interval_at(zone, unix_s);
    struct span span = {g_time_zone_get_offset(zone->rules, interval), INT64_MAX};
    if (interval < zone->last_interval) {
        if (!zone->ends_s[interval])
            zone->ends_s[interval] = interval_end(zone, interval, unix_s);
        span.end_s = zone->ends_s[interval];
    }
    return span;
}

int64_t zone_resolve(const struct zone *zone, int64_t local_us)
{
    int64_t local_s = divide_down(local_us, US_PER_S);
    struct span span = zone_span(zone, local_s - OFFSET_S_MAX);
    while (local_s - span.offset_s >= span.end_s) {
        int64_t change_s = span.end_s;
        span = zone_span(zone, change_s);
        if (local_s - span.offset_s < change_s)
            return change_s * US_PER_S;
    }
    return local_us - span.offset_s * US_PER_S;
}

int64_t zone_resolve_when(const struct zone *zone, struct when when, int64_t now_us)
{
    int64_t offset_us = zone_span(zone, divide_down(now_us, US_PER_S)).offset_s * US_PER_S;
    int64_t local_us = when_local_us(when, now_us + offset_us), us = zone_resolve(zone, local_us);
    /* In the second pass of a repeated hour, the first is over. */
    return when.kind == WHEN_TIME_OF_DAY && us < now_us ? zone_resolve(zone, local_us + US_PER_DAY)
                                                        : us;
}
