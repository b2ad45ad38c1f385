/* The sample file and the reference tables are made from the table of options. These tests fail
 * when they are stale; `make options-docs` runs them with leave to rewrite the files. */

#include "daemon/options/help.h"
#include "daemon/options/spelling.h"
#include "tests/support/require.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <stdlib.h>

#define SAMPLE "conf/delayqd.conf"
#define PAGE "docs/configuration.md"
#define TABLES_START "<!-- From here to the end, `make options-docs` writes this page. -->\n"

static void require_current(const char *path, struct buffer *wanted)
{
    struct text text = buffer_text(wanted);
    if (getenv("DELAYQ_TEST_REWRITE"))
        ck_assert(g_file_set_contents(path, text.data, (gssize)text.size, NULL));
    char *found = file_contents(path, NULL);
    require(text_equal(text_of(found), text), "%s is stale; run make options-docs", path);
    g_free(found);
    buffer_deinit(wanted);
}

static void add_sample_keys(struct buffer *out, const struct option_row *rows)
{
    for (const struct option_row *row = rows; row->name; row++) {
        if (row->not_in_file)
            continue;
        struct buffer text = {0};
        help_describe(&text, row);
        if (!row->standard)
            buffer_add(&text, TEXT(" For example:"));
        buffer_add(out, TEXT("\n"));
        help_wrap(out, "# ", buffer_text(&text));
        buffer_printf(out, "#%s = %s\n", row->name, row->standard ? row->standard : row->example);
        buffer_deinit(&text);
    }
}

static void add_table(struct buffer *out, const char *title, const struct option_row *rows)
{
    buffer_printf(out, "\n## %s\n\n| name | default | meaning |\n| --- | --- | --- |\n", title);
    for (const struct option_row *row = rows; row->name; row++) {
        buffer_printf(out, "| `%s` %s | ", row->name, row->placeholder);
        if (row->standard)
            buffer_printf(out, "`%s` ", row->standard);
        buffer_add(out, TEXT("| "));
        help_describe(out, row);
        buffer_add(out, TEXT(" |\n"));
    }
}

START_TEST(the_sample_is_current)
{
    struct buffer sample = {0};
    help_wrap(&sample, "# ",
              TEXT("Settings for delayqd --config FILE. Each key is shown with its default, or "
                   "with an example where it has none; remove the # to set it. Comments need "
                   "lines of their own. Check the result with: delayqd --config FILE "
                   "--check-config"));
    add_sample_keys(&sample, daemon_rows);
    buffer_add(&sample, TEXT("\n\n"));
    help_wrap(&sample, "# ",
              TEXT("Named webhook endpoints, for endpoint=NAME in PUT and QUEUE. Each has a "
                   "section, and the sections come after all the keys above."));
    buffer_add(&sample, TEXT("#[endpoint billing]\n"));
    add_sample_keys(&sample, endpoint_rows);
    require_current(SAMPLE, &sample);
}
END_TEST

START_TEST(the_reference_is_current)
{
    char *found = file_contents(PAGE, NULL);
    const char *marker = strstr(found, TABLES_START);
    require(marker, PAGE " has lost the line " TABLES_START);
    struct buffer page = {0};
    buffer_add(&page, (struct text){found, (size_t)(marker - found) + strlen(TABLES_START)});
    add_table(&page, "Options", daemon_rows);
    add_table(&page, "Keys of an endpoint", endpoint_rows);
    require_current(PAGE, &page);
    g_free(found);
}
END_TEST

START_TEST(the_sample_loads_with_every_key_set)
{
    char *sample = file_contents(SAMPLE, NULL);
    for (char *at = sample; (at = strstr(at, "\n#")); at++)
        if (at[2] != ' ')
            at[1] = ' ';
    const char *const *argv = STRINGS("delayqd", "--config", scratch_file("a", text_of(sample)));
    struct options options;
    ck_assert_int_eq(options_load(&options, (char **)argv, NULL), OPTIONS_RUN);
    ck_assert_uint_eq(options.webhooks.endpoint_count, 1);
    options_deinit(&options);
    g_free(sample);
}
END_TEST

START_TEST(every_row_is_complete)
{
    const struct option_row *rows = _i ? endpoint_rows : daemon_rows;
    for (const struct option_row *row = rows; row->name; row++) {
        require(option_find(rows, text_of(row->name)) == row, "%s cannot be found", row->name);
        require(row->help && (row->standard || row->example || row->not_in_file),
                "%s needs help, and a default or an example", row->name);
        for (const struct option_row *other = rows; other < row; other++)
            require(other->offset != row->offset, "%s has the field of %s", row->name, other->name);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_sample_is_current);
    tcase_add_test(tests, the_reference_is_current);
    tcase_add_test(tests, the_sample_loads_with_every_key_set);
    tcase_add_loop_test(tests, every_row_is_complete, 0, 2);
}
