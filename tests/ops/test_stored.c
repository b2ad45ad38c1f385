/* Every release must open the data folders of all earlier ones, whole. */
#include "tests/ops/folders.h"

static const char *const formats[] = {"format-1"};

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

static void expect_contents(const char *data, const char *format)
{
    server.data = data;
    scene_begin();
    struct outcome export = child_run(
        STRINGS(built_program("delayq"), "--server", server.address, "export"), NULL, TEXT(""));
    require(export.status == 0, "%s", export.err);
    g_autofree char *path = g_strdup_printf("tests/ops/stored/%s.jsonl", format);
    g_autofree char *stored = file_contents(path, NULL);
    g_auto(GStrv) lines = g_strsplit(export.out, "\n", 0);
    g_auto(GStrv) expected = g_strsplit(stored, "\n", 0);
    ck_assert_uint_eq(g_strv_length(lines), g_strv_length(expected));
    /* The first line gives the export's own version. */
    for (size_t at = 1; *expected[at]; at++) {
        json_t *now = json_loads(lines[at], 0, NULL);
        json_t *before = json_loads(expected[at], 0, NULL);
        require(keeps(now, before), "expected %s, got %s", expected[at], lines[at]);
        json_decref(now);
        json_decref(before);
    }
    outcome_deinit(&export);
    scene_end();
}

START_TEST(a_stored_folder_opens_whole_and_so_do_its_backup_and_salvage)
{
    const char *folder = scratch_folder();
    g_autofree char *archive = g_strdup_printf("tests/ops/stored/%s.tar.gz", formats[_i]);
    struct outcome unpacked =
        child_run(STRINGS("tar", "-xf", archive, "--no-same-owner", "-C", folder), NULL, TEXT(""));
    require(unpacked.status == 0, "%s", unpacked.err);
    outcome_deinit(&unpacked);

    const char *data = scratch_path(folder, "data");
    const char *backup = new_folder_path();
    const char *saved = new_folder_path();
    run_tool(data, "--check-data", NULL, WHOLE, "*purging (a start will finish*");
    run_tool(data, "--backup", backup, WHOLE, "*");
    run_tool(backup, "--salvage", saved, WHOLE, "*Nothing was lost*");
    expect_contents(data, formats[_i]);
    expect_contents(data, formats[_i]);
    expect_contents(saved, formats[_i]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_stored_folder_opens_whole_and_so_do_its_backup_and_salvage, 0,
                        G_N_ELEMENTS(formats));
}
