/* Every release must open the data folders of all earlier ones, whole. */
#include "tests/ops/folders.h"
#include "tests/support/export.h"

static const char *const formats[] = {"format-1", "format-2"};

static void expect_contents(const char *data, const char *format)
{
    server.data = data;
    scene_begin();
    g_autofree char *path = g_strdup_printf("tests/ops/stored/%s.jsonl", format);
    export_require_kept(&server, path);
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
