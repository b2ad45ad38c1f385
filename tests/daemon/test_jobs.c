/* PUT, GET, MOVE and CANCEL. */
#include "tests/daemon/scene.h"

#define YEAR_2100 "4102444800"

START_TEST(get_shows_the_job_as_it_was_put)
{
    ask("OK a " YEAR_2100 "123",
        "PUT q id=a attempts=3 2100-01-01T08:00:00.123456+08:00 {\"n\": 0.10}");
    const json_t *job = wire_json(producer, "GET q a");
    ck_assert_str_eq(member_string(job, "id"), "a");
    ck_assert_str_eq(member_string(job, "queue"), "q");
    ck_assert_str_eq(member_string(job, "state"), "waiting");
    ck_assert_str_eq(member_string(job, "due"), "2100-01-01T00:00:00.123456Z");
    ck_assert_int_eq(member_number(job, "due_ms"), 4102444800123);
    ck_assert_int_eq(member_number(job, "attempts"), 0);
    ck_assert_int_eq(member_number(job, "max_attempts"), 3);
    ck_assert(json_is_null(json_object_get(job, "last_error")));
    ck_assert_str_eq(member_string(job, "payload"), "{\"n\": 0.10}");
    ask("NOT_FOUND*", "GET q A");
    ask("NOT_FOUND*", "GET Q a");
}
END_TEST

START_TEST(a_delay_counts_from_the_command)
{
    long before_ms = wall_now_us() / US_PER_MS;
    long due_ms = due_in(ask("OK * ?????????????", "PUT q 1h30m x"));
    ck_assert_int_ge(due_ms, before_ms + 5400000 - 1);
    ck_assert_int_le(due_ms, wall_now_us() / US_PER_MS + 5400000 + 1);
}
END_TEST

START_TEST(a_refused_put_changes_nothing)
{
    ask("ERR range *", "PUT q 9223372036854775807ms x");
    ask("ERR range *", "PUT q 106752d x");
    ask("ERR range *", "PUT q 2300-01-01T00:00Z x");
    ask("ERR range *", "PUT q @99999999999 x");
    ask("ERR syntax *", "PUT q -5s x");
    ask("ERR * *30s*", "PUT q 30 x");
    ask("ERR *", "PUT q 5M x");
    ask("ERR *", "PUT q 2100-01-01T09:00 x");
    ask("ERR *PUT q id=A17 30m x*", "PUT q 30m id=A17 x");
    ask("ERR *PUT q 1h30m x*", "PUT q 1h 30m x");
    ask("ERR *", "PUT q* 1h x");
    expect_stats("", "waiting=0 ready=0 put=0 queues=0");
}
END_TEST

START_TEST(keep_answers_with_the_job_that_is_there)
{
    ask("OK a " YEAR_2100 "000", "PUT q id=a @" YEAR_2100 " first");
    ask("EXISTS a " YEAR_2100 "000", "PUT q id=a 1h second");
    ask("EXISTS a " YEAR_2100 "000", "PUT q id=a if-exists=keep now third");
    ask("OK *\"payload\":\"first\"*", "GET q a");
    ask("OK a ?????????????", "PUT other id=a 1h x");
    expect_stats("q", "waiting=1 ready=0 put=1");
}
END_TEST

START_TEST(replace_and_later)
{
    ask("OK a 4000000000000", "PUT q id=a if-exists=later @4000000000 first");
    ask("EXISTS a 4000000000000", "PUT q id=a if-exists=later @3999999999 earlier");
    ask("EXISTS a 4000000000000", "PUT q id=a if-exists=later @4000000000 same");
    ask("EXISTS a 4000000000000", "PUT q id=a if-exists=later 1h on the other clock");
    ask("OK a 4000000001000 replaced", "PUT q id=a if-exists=later @4000000001 later");
    ask("OK a 5000 replaced", "PUT q id=a if-exists=replace @5 last");
    work("OK", "SUB q prefetch=9");
    ck_assert_str_eq(expect_job("a", 1)->payload, "last");
    expect_stats("q", "waiting=0 ready=0 leased=1");
}
END_TEST

START_TEST(a_dead_job_is_always_replaced)
{
    put_dead_job("q", "a");
    ask("OK a * replaced*", "PUT q id=a 1h again");
    expect_stats("q", "waiting=1 dead=0");
    ask("OK *\"attempts\":0*", "GET q a");
    ask("OK late", "CANCEL q a");
}
END_TEST

START_TEST(a_cancelled_id_is_free_again)
{
    ask("OK a *", "PUT q id=a 1h x");
    ask("OK", "CANCEL q a");
    ask("NOT_FOUND*", "CANCEL q a");
    ask("NOT_FOUND*", "GET q a");
    ask("OK a ?????????????", "PUT q id=a 1h y");
    scene_restart(CRASH);
    ask("OK *\"payload\":\"y\"*", "GET q a");
}
END_TEST

START_TEST(generated_ids_are_never_used_again)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int start = 0; start <= ENDING_COUNT; start++) {
        if (start > 0)
            scene_restart(start - 1);
        for (int i = 0; i < 20; i++) {
            g_auto(GStrv) words = g_strsplit(ask("OK *", "PUT q 1h x"), " ", 0);
            ck_assert(g_hash_table_add(seen, g_strdup(words[1])));
            ask("OK", "CANCEL q %s", words[1]);
        }
    }
}
END_TEST

START_TEST(move_starts_a_new_firing_of_the_same_payload)
{
    ask("NOT_FOUND*", "MOVE q a now");
    ask("OK a *", "PUT q id=a 1h the payload");
    ask("OK a " YEAR_2100 "000", "MOVE q a @" YEAR_2100);
    ask("ERR range *", "MOVE q a 2300-01-01T00:00Z");
    ask("OK a 7000", "MOVE q a @7");
    work("OK", "SUB q");
    work("OK", "NACK %ld now", expect_job("a", 1)->tag);
    long stale_tag = expect_job("a", 2)->tag;

    ask("OK a 8000 late", "MOVE q a @8");
    work("OK", "ACK %ld", stale_tag);
    const struct wire_job *job = expect_job("a", 1);
    ck_assert_int_eq(job->due_ms, 8000);
    ck_assert_str_eq(job->payload, "the payload");
}
END_TEST

START_TEST(move_brings_a_dead_job_back)
{
    put_dead_job("q", "a");
    ask("OK a * late", "MOVE q a now");
    work("OK", "SUB q");
    expect_jobs("a");
}
END_TEST

START_TEST(cancel_is_plain_only_if_no_delivery_started)
{
    ask("OK *", "PUT q id=ready now x");
    ask("OK", "CANCEL q ready");

    work("OK", "SUB q");
    ask("OK *", "PUT q id=held now x");
    long tag = expect_job("held", 1)->tag;
    ask("OK late", "CANCEL q held");
    work("OK", "NACK %ld now", tag);

    ask("OK *", "PUT q id=retried now x");
    work("OK", "NACK %ld 1h", expect_job("retried", 1)->tag);
    ask("OK late", "CANCEL q retried");

    ask("OK *", "PUT q id=released now x");
    tag = expect_job("released", 1)->tag;
    work("OK", "UNSUB q");
    work("OK", "RELEASE %ld", tag);
    ask("OK late", "CANCEL q released");
    expect_stats("", "waiting=0 ready=0 leased=0 cancelled=4");
}
END_TEST

START_TEST(lateness_passes_to_whatever_replaces_a_job)
{
    work("OK", "SUB q prefetch=2");
    ask_many(2, "OK *", "PUT q id=j# now x");
    expect_job("j0", 1);
    expect_job("j1", 1);
    ask("OK j0 * replaced late", "PUT q id=j0 if-exists=replace 1h y");
    ask("OK j0 * replaced late", "PUT q id=j0 if-exists=replace 2h z");
    ask("OK j1 * late", "MOVE q j1 1h");
    scene_restart(_i);
    ask_many(2, "OK late", "CANCEL q j#");
}
END_TEST

START_TEST(a_job_that_was_due_at_a_crash_is_late)
{
    ask("OK *", "PUT q id=due now x");
    ask("OK *", "PUT q id=far 1h x");
    scene_restart(CRASH);
    scene_restart(CLEAN_STOP);
    ask("OK late", "CANCEL q due");
    ask("OK", "CANCEL q far");
}
END_TEST

START_TEST(a_clean_stop_remembers_what_had_gone_out)
{
    ask("OK *", "PUT q id=held now x");
    ask("OK *", "PUT q id=unsent now x");
    work("OK", "SUB q");
    expect_job("held", 1);
    scene_restart(CLEAN_STOP);
    ask("OK late", "CANCEL q held");
    ask("OK", "CANCEL q unsent");
}
END_TEST

START_TEST(any_bytes_make_a_payload)
{
    char all[256];
    for (size_t i = 0; i < sizeof all; i++)
        all[i] = (char)i;
    g_autofree char *largest = letters(PAYLOAD_BYTES_DEFAULT, 1);
    const struct text payloads[] = {
        {all, sizeof all}, TEXT(""), TEXT("\r\nPURGE q\r\n"), TEXT("a\0b"), text_of(largest)};
    for (size_t i = 0; i < G_N_ELEMENTS(payloads); i++) {
        send_counted_put(producer, i ? "q" : "q id=binary", "now", payloads[i]);
        wire_expect(producer, "OK *");
    }
    scene_restart(CRASH);

    g_autofree char *encoded = g_base64_encode((const guchar *)all, sizeof all);
    ck_assert_str_eq(member_string(wire_json(producer, "GET q binary"), "payload_base64"), encoded);
    work("OK", "SUB q prefetch=9");
    for (size_t i = 0; i < G_N_ELEMENTS(payloads); i++) {
        const struct wire_job *job = wire_job(worker);
        ck_assert(text_equal((struct text){job->payload, job->size}, payloads[i]));
    }
}
END_TEST

START_TEST(the_longest_names_and_odd_ones_come_back_whole)
{
    g_autofree char *queue = letters(QUEUE_NAME_BYTES_MAX, 1);
    g_autofree char *id = letters(JOB_ID_BYTES_MAX, 2);
    ask("ERR *200*", "PUT %sx 1h x", queue);
    ask("ERR *255*", "PUT q id=%sx 1h x", id);
    ask("OK *", "PUT %s id=%s now   spaces kept\t ", queue, id);
    ask("OK *", "PUT 订单/../%%s id=a\\b'%%n=* 1h");
    scene_restart(CRASH);

    work("OK", "SUB %s", queue);
    const struct wire_job *job = expect_job(id, 1);
    ck_assert_str_eq(job->queue, queue);
    ck_assert_str_eq(job->payload, "  spaces kept\t ");
    expect_page("LIST 订单/../%s", "a\\b'%n=*");
}
END_TEST

START_TEST(a_large_payload_is_shown_whole)
{
    static const char *const units[] = {"第0次\"\\\x01", "\xff\xfe!!!"};
    for (int binary = 0; binary < 2; binary++) {
        g_autoptr(GString) payload = g_string_new("");
        while (payload->len < 100000)
            g_string_append(payload, units[binary]);
        send_counted_put(producer, "q id=a if-exists=replace", "1h",
                         (struct text){payload->str, payload->len});
        wire_expect(producer, "OK a *");
        g_autofree char *base64 = g_base64_encode((guchar *)payload->str, payload->len);
        const char *field = binary ? "payload_base64" : "payload";
        const char *expected = binary ? base64 : payload->str;
        require(strcmp(member_string(wire_json(producer, "GET q a"), field), expected) == 0,
                "GET differs");
        json_t *jobs = json_object_get(wire_json(producer, "DUMP q"), "jobs");
        require(strcmp(member_string(json_array_get(jobs, 0), field), expected) == 0,
                "DUMP differs");
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, scene_begin, scene_end);
    tcase_add_test(tests, get_shows_the_job_as_it_was_put);
    tcase_add_test(tests, a_delay_counts_from_the_command);
    tcase_add_test(tests, a_refused_put_changes_nothing);
    tcase_add_test(tests, keep_answers_with_the_job_that_is_there);
    tcase_add_test(tests, replace_and_later);
    tcase_add_test(tests, a_dead_job_is_always_replaced);
    tcase_add_test(tests, a_cancelled_id_is_free_again);
    tcase_add_test(tests, generated_ids_are_never_used_again);
    tcase_add_test(tests, move_starts_a_new_firing_of_the_same_payload);
    tcase_add_test(tests, move_brings_a_dead_job_back);
    tcase_add_test(tests, cancel_is_plain_only_if_no_delivery_started);
    tcase_add_loop_test(tests, lateness_passes_to_whatever_replaces_a_job, 0, ENDING_COUNT);
    tcase_add_test(tests, a_job_that_was_due_at_a_crash_is_late);
    tcase_add_test(tests, a_clean_stop_remembers_what_had_gone_out);
    tcase_add_test(tests, any_bytes_make_a_payload);
    tcase_add_test(tests, the_longest_names_and_odd_ones_come_back_whole);
    tcase_add_test(tests, a_large_payload_is_shown_whole);
}
