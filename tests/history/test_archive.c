#include "daemon/history/archive.h"
#include "tests/support/suite.h"

#include <errno.h>
#include <glib.h>

static unsigned on_disk; /* a bit for each file */
static uint32_t stuck_file;

static int list_none(G_GNUC_UNUSED struct history_files *files,
                     G_GNUC_UNUSED struct buffer *numbers)
{
    return 0;
}

static int write_file(G_GNUC_UNUSED struct history_files *files, uint32_t number,
                      G_GNUC_UNUSED uint64_t version, G_GNUC_UNUSED struct text bytes)
{
    on_disk |= 1U << number;
    return 0;
}

static int remove_file(G_GNUC_UNUSED struct history_files *files, uint32_t number)
{
    if (number == stuck_file)
        return EIO;
    on_disk &= ~(1U << number);
    return 0;
}

START_TEST(no_file_is_removed_past_one_that_cannot_be)
{
    struct history_files files = {.list = list_none, .write = write_file, .remove = remove_file};
    struct archive archive = {&files, US_PER_S, log_write, .bytes_allowed = UINT64_MAX,
                              .open.bytes_max = CHUNK_BYTES_MIN};
    ck_assert_int_eq(archive_open(&archive, 1, 0, false), 0);
    for (int count = 0; count < 3; count++)
        ck_assert_int_eq(archive_save(&archive, true), 0);

    stuck_file = 2;
    archive.bytes_allowed = archive.bytes / 3;
    archive_prune(&archive);
    ck_assert_int_eq(archive_save(&archive, true), ENOSPC);
    ck_assert_uint_eq(on_disk, 1U << 2 | 1U << 3);

    stuck_file = 0;
    ck_assert_int_gt(archive_prune_time(&archive), archive.now_us);
    archive.now_us = archive_prune_time(&archive);
    archive_prune(&archive);
    ck_assert_int_eq(archive_save(&archive, true), 0);
    ck_assert_uint_eq(on_disk, 1U << 4);
    archive_deinit(&archive);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, no_file_is_removed_past_one_that_cannot_be);
}
