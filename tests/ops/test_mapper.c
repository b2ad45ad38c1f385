#include "daemon/folder/segment.h"
#include "tests/support/deadline.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

enum { SEGMENT = 7, CACHED_BYTES = 64 * 1024, SEGMENT_BYTES = 16 * CACHED_BYTES };

static struct mapper *mapper;
static const char *path;
static int fd;

static bool is_mapped(void)
{
    g_autofree char *maps = file_contents("/proc/self/maps", NULL);
    return strstr(maps, path) != NULL;
}

static bool reads(size_t offset)
{
    char word[5] = "";
    return mapper_read(mapper, SEGMENT, offset, word, 4) && strcmp(word, "word") == 0;
}

static void read_fast_until_mapped(size_t offset)
{
    for (int64_t deadline = steady_now_us() + PATIENCE_US; !reads(offset);) {
        if (steady_now_us() > deadline)
            ck_abort_msg("it was never mapped");
        mapper_count_read(mapper, SEGMENT, 4);
    }
}

static void begin(void)
{
    const char *folder = scratch_folder();
    path = scratch_path(folder, segment_name(SEGMENT).string);
    fd = open(path, O_RDWR | O_CREAT, 0600);
    static char bytes[CACHED_BYTES] = "word";
    ck_assert_int_eq(write(fd, bytes, sizeof bytes), sizeof bytes);
    ck_assert_int_eq(ftruncate(fd, SEGMENT_BYTES), 0);
    mapper = mapper_create(open(folder, O_RDONLY | O_DIRECTORY), SEGMENT_BYTES);
    ck_assert(!reads(0));
    read_fast_until_mapped(0);
}

START_TEST(only_what_is_cached_is_read_and_only_for_its_segment)
{
    begin();
    char byte;
    ck_assert(!mapper_read(mapper, SEGMENT, SEGMENT_BYTES - 1, &byte, 1));
    ck_assert(!mapper_read(mapper, SEGMENT + SEGMENTS_MAX, 0, &byte, 1));
    mapper_destroy(mapper);
    ck_assert(!is_mapped());
}
END_TEST

START_TEST(a_cached_page_is_read_though_those_before_it_are_not)
{
    begin();
    ck_assert_int_eq(pwrite(fd, "word", 4, SEGMENT_BYTES - CACHED_BYTES), 4);
    read_fast_until_mapped(SEGMENT_BYTES - CACHED_BYTES);
    char bytes[2];
    ck_assert(!mapper_read(mapper, SEGMENT, SEGMENT_BYTES - CACHED_BYTES - 1, bytes, sizeof bytes));
    mapper_destroy(mapper);
}
END_TEST

START_TEST(a_page_that_cannot_be_read_fails_the_read_and_not_the_process)
{
    begin();
    ck_assert_int_eq(ftruncate(fd, 0), 0);
    ck_assert(!reads(0));
    ck_assert(!reads(0));
    mapper_destroy(mapper);
}
END_TEST

START_TEST(nothing_stays_mapped_once_reads_are_slow)
{
    begin();
    for (int64_t deadline = steady_now_us() + PATIENCE_US; is_mapped();) {
        ck_assert_int_lt(steady_now_us(), deadline);
        pass_time_until(steady_now_us() + US_PER_MS);
        reads(0);
    }
    read_fast_until_mapped(0);
    mapper_destroy(mapper);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, only_what_is_cached_is_read_and_only_for_its_segment);
    tcase_add_test(tests, a_cached_page_is_read_though_those_before_it_are_not);
    tcase_add_test(tests, a_page_that_cannot_be_read_fails_the_read_and_not_the_process);
    tcase_add_test(tests, nothing_stays_mapped_once_reads_are_slow);
}
