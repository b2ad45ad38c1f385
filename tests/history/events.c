#include "tests/history/events.h"

const json_t *expect_events(struct wire *wire, const char *command, const char *events)
{
    const json_t *found = json_object_get(wire_json(wire, "%s", command), "events");
    g_autoptr(GString) words = g_string_new("");
    for (size_t at = 0; at < json_array_size(found); at++)
        g_string_append_printf(words, "%s%s:%s", at ? " " : "",
                               member_string(json_array_get(found, at), "id"),
                               member_string(json_array_get(found, at), "event"));
    require(g_str_equal(words->str, events), "%s: expected \"%s\", got \"%s\"", command, events,
            words->str);
    return found;
}

long walk_events(struct wire *wire, const char *command, const char *prefix, long newest, long step)
{
    long count = 0;
    g_autofree char *after = g_strdup("");
    for (bool has_more = true; has_more;) {
        const json_t *page = wire_json(wire, "%s%s", command, after);
        const json_t *events = json_object_get(page, "events");
        for (size_t at = 0; at < json_array_size(events); at++, count++) {
            char id[JOB_ID_BYTES_MAX + 1];
            snprintf(id, sizeof id, "%s%ld", prefix, newest - count * step);
            const char *found =
                json_string_value(json_object_get(json_array_get(events, at), "id"));
            if (g_strcmp0(found, id) != 0)
                require(false, "%s: expected %s, got %s", command, id, found);
        }
        const char *next = json_string_value(json_object_get(page, "next"));
        has_more = next != NULL;
        g_free(after);
        after = g_strconcat(" after=", next, NULL);
    }
    return count;
}
