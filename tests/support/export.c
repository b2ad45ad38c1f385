#include "tests/support/export.h"

#include "tests/support/scratch.h"

#include <jansson.h>

/* A later release may add members, but must keep those that there were. */
static bool keeps(const json_t *now, json_t *before)
{
    if (!json_is_object(before))
        return json_equal(now, before);
    const char *name;
    json_t *value;
    json_object_foreach (before, name, value) {
        if (!keeps(json_object_get(now, name), value))
            return false;
    }
    return true;
}

void export_require_kept(const struct delayqd *daemon, const char *path)
{
    struct outcome export = child_run(
        STRINGS(built_program("delayq"), "--server", daemon->address, "export"), NULL, TEXT(""));
    require(export.status == 0, "%s", export.err);
    g_autofree char *stored = file_contents(path, NULL);
    g_auto(GStrv) lines = g_strsplit(export.out, "\n", 0);
    g_auto(GStrv) expected = g_strsplit(stored, "\n", 0);
    require(g_strv_length(lines) == g_strv_length(expected), "it holds:\n%.3000s", export.out);
    /* The first line gives the export's own version. */
    for (size_t at = 1; *expected[at]; at++) {
        json_t *now = json_loads(lines[at], 0, NULL);
        json_t *before = json_loads(expected[at], 0, NULL);
        require(keeps(now, before), "expected %s, got %s", expected[at], lines[at]);
        json_decref(now);
        json_decref(before);
    }
    outcome_deinit(&export);
}
