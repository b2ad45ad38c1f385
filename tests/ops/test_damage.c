/* What a start, a check and a salvage make of a torn or damaged data folder. */
#include "daemon/folder/reader.h"
#include "daemon/journal/record.h"
#include "daemon/offline/tools.h"
#include "tests/ops/folders.h"
#include "tests/support/dice.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define ALL_JOBS "a=first b=second c=third "
#define REMEDY "*delayqd --data '*' --salvage NEW_FOLDER*"

/* Each job is a batch. Returns the path of their segment. */
static const char *make_small_folder(enum ending ending)
{
    scene_begin();
    ask("OK *", "QUEUE q attempts=7");
    ask("OK *", "PUT q id=a 1h first");
    ask("OK *", "PUT q id=b 2h second");
    ask("OK *", "PUT q id=c 3h third");
    scene_go_down(ending);
    return segment_path(server.data, 1);
}

static void put_filler(const char *words)
{
    g_autofree char *payload = letters(1000000, 0);
    send_counted_put(producer, words, "9h", text_of(payload));
    wire_expect(producer, "OK *");
}

static const char *summary_path(unsigned number)
{
    g_autofree char *name = g_strdup_printf("%010u.summary", number);
    return scratch_path(server.data, name);
}

/* Three segments, whose last jobs in queue q are a, b and c. */
static void make_long_folder(void)
{
    scene_begin();
    for (int segment = 0; segment < 3; segment++) {
        for (int i = 0; i < (segment < 2 ? 8 : 1); i++)
            put_filler("filler");
        ask("OK *", "PUT q id=%c %dh last-of-%d", 'a' + segment, segment + 1, segment + 1);
    }
    while (access(summary_path(2), F_OK) != 0)
        ask("OK *", "STATS");
    scene_go_down(CLEAN_STOP);
}

/* Leaves a daemon running on the new folder. */
static void salvage_and_start(int status, const char *pattern)
{
    const char *before = fingerprint(server.data);
    const char *saved = new_folder_path();
    run_tool(server.data, "--salvage", saved, status, pattern);
    ck_assert_str_eq(fingerprint(server.data), before);
    server.data = saved;
    scene_begin();
}

START_TEST(a_last_batch_cut_at_any_byte_is_left_out)
{
    const char *path = make_small_folder(CRASH);
    struct reading_back whole = read_back(server.data);
    ck_assert_str_eq(whole.jobs, ALL_JOBS);
    g_autofree char *bytes = file_contents(path, NULL);
    for (size_t cut = whole.last_batch_end; cut-- > whole.last_batch_start;) {
        /* The file ends there, or what it held before follows. */
        for (int ends = 0; ends < 2; ends++) {
            if (ends)
                require(truncate(path, (off_t)cut) == 0, "cannot cut the file");
            else
                overwrite(path, cut, (struct text){(char[]){(char)~bytes[cut], 'x', 'x'}, 3});
            struct reading_back back = read_back(server.data);
            require(back.is_whole, "cut at %zu: %s", cut, back.err);
            require_match(back.jobs, "a=first b=second ");
        }
    }
    overwrite(path, 0, (struct text){bytes, whole.last_batch_end - 1});
    run_tool(server.data, "--check-data", NULL, WHOLE, "*torn write*short file*jobs        2\n*");
    scene_begin();
    ask("OK *", "PUT q id=d 4h fourth");
    scene_restart(CRASH);
    expect_page("LIST q", "a b d");
    scene_end();
}
END_TEST

START_TEST(a_flipped_bit_in_any_older_byte_is_refused_with_its_place)
{
    const char *path = make_small_folder(CLEAN_STOP);
    size_t end = read_back(server.data).last_batch_start;
    ck_assert_int_eq(truncate(path, 4096), 0);
    struct dice dice = dice_seeded(1);
    size_t padding_bytes = 0;
    for (size_t at = 0; at < end; at++) {
        int bit = (int)dice_below(&dice, 8);
        flip_bit(path, at, bit);
        struct reading_back back = read_back(server.data);
        flip_bit(path, at, bit);
        if (back.is_whole) {
            require_match(back.jobs, ALL_JOBS);
            padding_bytes++;
            continue;
        }
        require_match(back.err, "0000000001.journal is damaged at offset " REMEDY);
        size_t told = strtoul(strstr(back.err, "offset ") + strlen("offset "), NULL, 10);
        require(told <= at && at - told < 200, "flipped %zu: %s", at, back.err);
    }
    ck_assert_uint_lt(padding_bytes, 4 * BATCH_ALIGNMENT);
}
END_TEST

static size_t salvage_here(const char *path, const char *saved)
{
    struct folder source;
    struct error err;
    size_t loss_count = 0;
    require(folder_open(&source, path, SEGMENT_BYTES_MAX, &err) &&
                salvage_folder(&source, saved, &loss_count, &err),
            "%s", err.message);
    folder_close(&source);
    return loss_count;
}

START_TEST(a_flipped_bit_costs_at_most_its_own_record)
{
    enum { RECORD_OF_B_BYTES = 55, STEP = 7 };
    const char *path = make_small_folder(CLEAN_STOP);
    size_t b_end = offset_of(path, "second") + strlen("second");
    size_t b_start = b_end - RECORD_OF_B_BYTES;
    for (unsigned spare = 3; unlink(segment_path(server.data, spare)) == 0;)
        spare++;
    ck_assert_ptr_nonnull(freopen("/dev/null", "w", stdout));
    struct dice dice = dice_seeded(2);
    /* The segment's header, then the batch of b. */
    for (size_t at = (size_t)dice_below(&dice, STEP); at < b_end; at += STEP) {
        if (at >= SEGMENT_HEADER_BYTES && at < b_start - sizeof(struct batch_header))
            continue;
        int bit = (int)dice_below(&dice, 8);
        flip_bit(path, at, bit);
        const char *saved = new_folder_path();
        size_t loss_count = salvage_here(server.data, saved);
        const char *jobs = read_back(saved).jobs;
        require(strcmp(jobs, at < b_start ? ALL_JOBS : "a=first c=third ") == 0 &&
                    loss_count == (at >= b_start),
                "flipped %zu, with b at %zu: %zu losses, and %s", at, b_start, loss_count, jobs);
        remove_tree(saved);
        flip_bit(path, at, bit);
    }
}
END_TEST

START_TEST(a_damaged_payload_is_named_and_the_rest_of_its_batch_is_saved)
{
    scene_begin();
    wire_write(producer, TEXT("PUT q id=a 1h first\nPUT q id=b 2h second\nQUEUE q attempts=7\n"
                              "PUT q id=c 3h third\n"));
    for (int i = 0; i < 4; i++)
        wire_expect(producer, "OK *");
    scene_go_down(CLEAN_STOP);
    const char *path = segment_path(server.data, 1);
    flip_bit(path, offset_of(path, "second"), 0);

    const char *err = "*0000000001.journal is damaged at offset " REMEDY;
    expect_refusal(server.data, err);
    run_tool(server.data, "--check-data", NULL, DAMAGED, err);
    const char *backup = new_folder_path();
    run_tool(server.data, "--backup", backup, DAMAGED, err);
    ck_assert_int_ne(access(backup, F_OK), 0);

    salvage_and_start(DAMAGED, "lost: 0000000001.journal, offset *: the payload of job b in queue "
                               "q\n*put it again*jobs        2\n*");
    expect_page("LIST q", "a c");
    ask("OK {\"attempts\":7,*", "QUEUE q");
    ask("OK", "CANCEL q a");
    scene_end();
}
END_TEST

START_TEST(a_record_inside_a_payload_is_not_taken_for_one)
{
    char payload[512] = "bait";
    struct settings settings = {.paused = true};
    struct record queue = {.type = RECORD_QUEUE, .queue = TEXT("q"), .of_queue = {&settings, NULL}};
    struct record job = {.type = RECORD_JOB, .queue = TEXT("q"), .job.id = TEXT("false")};
    size_t size = strlen(payload);
    size += record_encode(&job, payload + size);
    size += record_encode(&(struct record){.type = RECORD_END}, payload + size);
    size += record_encode(&queue, payload + size);
    scene_begin();
    ask("OK *", "PUT q id=a 1h x");
    send_counted_put(producer, "q id=carrier", "1h", (struct text){payload, size});
    wire_expect(producer, "OK *");
    scene_go_down(CLEAN_STOP);
    const char *path = segment_path(server.data, 1);
    flip_bit(path, offset_of(path, "carrier"), 0);

    salvage_and_start(DAMAGED, "lost: * bytes of records\n*may come back*");
    expect_page("LIST q", "a");
    ask("OK *\"paused\":false}", "QUEUE q");
    scene_end();
}
END_TEST

START_TEST(what_a_reused_file_held_before_does_not_come_back)
{
    scene_begin();
    put_filler("filler");
    ask("OK *", "PUT q id=old 1h x");
    scene_go_down(CLEAN_STOP);
    /* As a reuse would leave it: a new first page and a short journal, before older batches. */
    size_t size = 0;
    g_autofree char *old = file_contents(segment_path(server.data, 1), &size);
    scene_begin();
    ask("OK", "CANCEL q old");
    for (int i = 0; i < 8; i++)
        put_filler("filler");
    ask("OK *", "PUT q id=new 1h x");
    scene_go_down(CLEAN_STOP);
    size_t end = read_back(server.data).last_batch_end + 4096;
    overwrite(segment_path(server.data, 2), end / 8 * 8, (struct text){old, size / 2});

    zero_bytes(segment_path(server.data, 2), 0, 512);
    salvage_and_start(DAMAGED, "lost: 0000000002.journal, offset 96: * bytes of records\n*");
    expect_page("LIST q", "new");
    scene_end();
}
END_TEST

enum mishap {
    MISSING_FIRST,
    MISSING_MIDDLE,
    FOREIGN,
    RENAMED,
    EMPTIED,
    HEADER_OF_LAST_BATCH,
    MISHAPS
};

static const struct {
    const char *err, *report, *jobs;
    int status;
} outcomes[MISHAPS] = {
    {"*0000000001.journal is missing" REMEDY, "lost: 0000000001.journal: missing\n*", "b c",
     DAMAGED},
    {"*0000000002.journal is missing" REMEDY, "lost: 0000000002.journal: missing\n*", "a c",
     DAMAGED},
    {"*0000000002.journal come from different data folders" REMEDY,
     "left out: 0000000002.journal comes from another*may come back*", "a c", DAMAGED},
    {"*0000000001.journal was renamed" REMEDY, "Saved * Nothing was lost*", "a b c", WHOLE},
    {"*0000000002.journal is damaged at offset 0" REMEDY, "lost: 0000000002.journal: all of it*",
     "a c", DAMAGED},
    {"*0000000001.journal is damaged at offset 8" REMEDY, "Saved * Nothing was lost*", "a b c",
     WHOLE},
};

START_TEST(a_mishap_to_one_segment_leaves_the_others)
{
    const char *other = NULL;
    if (_i == FOREIGN) {
        make_small_folder(CLEAN_STOP);
        other = server.data;
        server.data = NULL;
    }
    make_long_folder();
    const char *first = segment_path(server.data, 1);
    const char *second = segment_path(server.data, 2);
    if (_i == MISSING_FIRST || _i == MISSING_MIDDLE)
        unlink(_i == MISSING_FIRST ? first : second);
    else if (_i == FOREIGN)
        rename(segment_path(other, 2), second);
    else if (_i == RENAMED)
        renameat2(AT_FDCWD, first, AT_FDCWD, second, RENAME_EXCHANGE);
    else if (_i == EMPTIED)
        ck_assert_int_eq(truncate(second, 0), 0);
    else
        flip_bit(first, offset_of(first, "last-of-1") - 60, 0);

    expect_refusal(server.data, outcomes[_i].err);
    if (_i == MISSING_FIRST || _i == MISSING_MIDDLE)
        run_tool(server.data, "--backup", new_folder_path(), DAMAGED, outcomes[_i].err);
    salvage_and_start(outcomes[_i].status, outcomes[_i].report);
    expect_page("LIST q", outcomes[_i].jobs);
    scene_end();
}
END_TEST

START_TEST(a_start_that_skips_a_damaged_payload_never_delivers_it)
{
    make_long_folder();
    const char *path = segment_path(server.data, 1);
    flip_bit(path, offset_of(path, "last-of-1"), 0);
    run_tool(server.data, "--check-data", NULL, DAMAGED, "*0000000001.journal is damaged at*");
    scene_begin();
    for (const char *id = "abc"; *id; id++)
        ask("OK *", "MOVE q %c now", *id);
    work("OK", "SUB q");
    expect_jobs("b c");
    expect_stats("q", "dead=1");
    scene_end();
}
END_TEST

START_TEST(a_summary_that_is_damaged_or_stale_is_not_used)
{
    make_long_folder();
    flip_bit(summary_path(1), offset_of(summary_path(1), "filler"), 0);
    for (unsigned last = 3; unlink(segment_path(server.data, last)) == 0;)
        last++;
    scene_begin();
    ask("OK *", "PUT q id=d 4h after-the-summary");
    scene_restart(CRASH);
    expect_page("LIST q", "a b d");
    expect_stats("filler", "waiting=16");
    scene_end();
}
END_TEST

START_TEST(the_summary_of_a_later_copy_of_a_segment_is_not_used)
{
    make_long_folder();
    const char *second = segment_path(server.data, 2);
    for (unsigned last = 3; unlink(segment_path(server.data, last)) == 0;)
        last++;
    /* As it was before b was put. */
    struct reading_back back = read_back(server.data);
    zero_bytes(second, back.last_batch_start, back.last_batch_end - back.last_batch_start);
    scene_begin();
    expect_page("LIST q", "a");
    scene_end();
}
END_TEST

/* As ZFS stores it, or `cp --sparse=always`. */
START_TEST(a_batch_whose_zeros_have_become_a_hole_is_whole)
{
    enum { ZEROS = 64 * 1024 };
    scene_begin();
    send_counted_put(producer, "q id=a", "1h", (struct text){(char[ZEROS]){0}, ZEROS});
    wire_expect(producer, "OK *");
    scene_go_down(CRASH);
    int fd = open(segment_path(server.data, 1), O_WRONLY);
    ck_assert_int_eq(
        fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, ZEROS / 2, SEGMENT_BYTES_MAX), 0);
    close(fd);
    const char *backup = new_folder_path();
    run_tool(server.data, "--backup", backup, WHOLE, "The backup is whole*");
    const char *folders[] = {server.data, backup};
    for (size_t at = 0; at < G_N_ELEMENTS(folders); at++) {
        server.data = folders[at];
        scene_begin();
        ask("OK {*\\u0000\"}", "GET q a");
        scene_go_down(CLEAN_STOP);
    }
}
END_TEST

START_TEST(a_segment_that_is_shorter_than_its_summary_is_refused)
{
    make_long_folder();
    ck_assert_int_eq(truncate(segment_path(server.data, 1), 4096), 0);
    expect_refusal(server.data, "*0000000001.journal is damaged at offset *" REMEDY);
}
END_TEST

START_TEST(a_dropped_segment_that_is_put_back_brings_no_job_back)
{
    scene_begin();
    ask("OK *", "PUT q id=cancelled 1h x");
    ask("OK *", "PUT q id=kept 1h x");
    const char *old = copy_of(server.data);
    for (int i = 0; access(segment_path(server.data, 3), F_OK) == 0; i++) {
        put_filler("filler id=only if-exists=replace");
        if (i == 10)
            ask("OK", "CANCEL q cancelled");
    }
    scene_go_down(CLEAN_STOP);
    rename(segment_path(old, 1), segment_path(server.data, 1));

    expect_refusal(server.data, "*0000000002.journal is missing" REMEDY);
    salvage_and_start(WHOLE, "*Nothing was lost*");
    expect_page("LIST q", "kept");
    scene_end();
}
END_TEST

START_TEST(an_unknown_format_is_left_alone)
{
    const char *path = make_small_folder(CLEAN_STOP);
    overwrite(path, 8, TEXT("\3"));
    overwrite(path, 40, TEXT("new fields"));
    const char *before = fingerprint(server.data);
    const char *err = "*is in format version 3, *or a later one\n";
    expect_refusal(server.data, err);
    run_tool(server.data, "--check-data", NULL, NOT_DONE, err);
    run_tool(server.data, "--backup", new_folder_path(), NOT_DONE, err);
    run_tool(server.data, "--salvage", new_folder_path(), NOT_DONE, err);
    ck_assert_str_eq(fingerprint(server.data), before);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_last_batch_cut_at_any_byte_is_left_out);
    tcase_add_test(tests, a_flipped_bit_in_any_older_byte_is_refused_with_its_place);
    tcase_add_test(tests, a_flipped_bit_costs_at_most_its_own_record);
    tcase_add_test(tests, a_damaged_payload_is_named_and_the_rest_of_its_batch_is_saved);
    tcase_add_test(tests, a_record_inside_a_payload_is_not_taken_for_one);
    tcase_add_test(tests, what_a_reused_file_held_before_does_not_come_back);
    tcase_add_loop_test(tests, a_mishap_to_one_segment_leaves_the_others, 0, MISHAPS);
    tcase_add_test(tests, a_start_that_skips_a_damaged_payload_never_delivers_it);
    tcase_add_test(tests, a_summary_that_is_damaged_or_stale_is_not_used);
    tcase_add_test(tests, the_summary_of_a_later_copy_of_a_segment_is_not_used);
    tcase_add_test(tests, a_batch_whose_zeros_have_become_a_hole_is_whole);
    tcase_add_test(tests, a_segment_that_is_shorter_than_its_summary_is_refused);
    tcase_add_test(tests, a_dropped_segment_that_is_put_back_brings_no_job_back);
    tcase_add_test(tests, an_unknown_format_is_left_alone);
}
