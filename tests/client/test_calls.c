/* The library's blocking calls and batches, against the real daemon. */

#include "client/delayq.h"
#include "tests/client/cli.h"
#include "tests/support/dice.h"
#include "tests/support/suite.h"

#include <stdio.h>

#define JOB(...) (&(struct delayq_command){__VA_ARGS__})

static struct delayq *client;
static struct delayq_reply reply;

static void open_client(void)
{
    client = delayq_create(&(struct delayq_options){.server = cli_daemon.address}, NULL);
}

static void close_client(void)
{
    delayq_close(client);
}

START_TEST(a_job_is_put_moved_read_and_cancelled)
{
    struct delayq_command job = {.queue = "q",
                                 .id = "A17",
                                 .at_unix_ms = 4000000000123,
                                 .payload = "a b",
                                 .payload_size = 3};
    ck_assert_int_eq(delayq_put(client, &job, &reply), DELAYQ_OK);
    ck_assert_str_eq(reply.id, "A17");
    ck_assert_int_eq(reply.due_ms, 4000000000123);
    job.at_unix_ms++;
    ck_assert_int_eq(delayq_put(client, &job, &reply), DELAYQ_EXISTS);
    ck_assert_int_eq(reply.due_ms, 4000000000123);
    job.options = STRINGS("if-exists=replace");
    ck_assert_int_eq(delayq_put(client, &job, &reply), DELAYQ_OK);
    ck_assert(reply.replaced && !reply.late);

    ck_assert_int_eq(delayq_move(client, "q", reply.id, "@4100000000", &reply), DELAYQ_OK);
    ck_assert_int_eq(reply.due_ms, 4100000000000);
    ck_assert_int_eq(delayq_get(client, "q", "A17", &reply), DELAYQ_OK);
    require_match(reply.json, "{*\"payload\":\"a b\"*}");
    ck_assert_uint_eq(reply.json_size, strlen(reply.json));
    ck_assert_int_eq(delayq_cancel(client, "q", "A17", &reply), DELAYQ_OK);
    ck_assert(!reply.late && !reply.json);
    ck_assert_int_eq(delayq_cancel(client, "q", "A17", NULL), DELAYQ_NOT_FOUND);
}
END_TEST

START_TEST(a_retained_id_says_how_its_job_ended)
{
    wire_ask(cli_wire, "OK *", "QUEUE q retain=1h");
    for (int ending = DELAYQ_NOT_ENDED; ending <= DELAYQ_ENDED_PURGED; ending++) {
        const char *state = ending ? delayq_ending_text(ending) : "waiting";
        wire_ask(cli_wire, "OK *", "RESTORE q id=%s state=%s 1h x", state, state);
        ck_assert_int_eq(delayq_put(client, JOB(.queue = "q", .id = state), &reply), DELAYQ_EXISTS);
        ck_assert_int_eq(reply.ended, ending);
    }
    ck_assert_str_eq(reply.message, "the job with this id has ended (purged), and will not fire");
    /* Programs built against the first release have the fields at these places. */
    ck_assert_uint_eq(offsetof(struct delayq_reply, due_ms), 8);
}
END_TEST

START_TEST(replies_of_every_shape_are_understood)
{
    int64_t before_ms = wall_now_us() / US_PER_MS;
    ck_assert_int_eq(delayq_put(client, JOB(.queue = "q", .delay_ms = 60000), &reply), DELAYQ_OK);
    ck_assert_int_ge(reply.due_ms, before_ms + 60000);
    ck_assert_int_le(reply.due_ms, wall_now_us() / US_PER_MS + 60001);
    ck_assert_int_eq(delayq_put(client, JOB(.queue = "q", .when = "30"), &reply), DELAYQ_REFUSED);
    ck_assert_str_eq(reply.code, "syntax");
    require_match(reply.message, "?*30s*30h");

    ck_assert_int_eq(delayq_put(client, JOB(.queue = "q", .id = "held"), NULL), DELAYQ_OK);
    wire_ask(cli_wire, "OK", "SUB q");
    wire_job(cli_wire);
    ck_assert_int_eq(delayq_cancel(client, "q", "held", &reply), DELAYQ_OK);
    ck_assert(reply.late);
    ck_assert_int_eq(delayq_call(client, JOB(.verb = "HELP"), &reply), DELAYQ_OK);
    ck_assert_int_eq(delayq_call(client, JOB(.verb = "purge", .queue = "q"), &reply), DELAYQ_OK);
    ck_assert_uint_eq(reply.count, 1);
}
END_TEST

START_TEST(awkward_ids_and_payloads_arrive_unchanged)
{
    struct text payload = cli_binary_payload();
    wire_ask(cli_wire, "OK", "SUB id=q prefetch=10");
    for (const char *const *id = STRINGS("\"a", "a\\\"", "{x}", "late", "7", "bytes=9", "日本");
         *id; id++) {
        struct delayq_command job = {
            .queue = "id=q", .id = *id, .payload = payload.data, .payload_size = payload.size};
        ck_assert_int_eq(delayq_put(client, &job, &reply), DELAYQ_OK);
        ck_assert_str_eq(reply.id, *id);
        const struct wire_job *came = wire_job(cli_wire);
        ck_assert_str_eq(came->id, *id);
        ck_assert(text_equal((struct text){came->payload, came->size}, payload));
        ck_assert_int_eq(delayq_cancel(client, "id=q", *id, NULL), DELAYQ_OK);
    }
}
END_TEST

START_TEST(what_could_become_a_second_command_is_refused)
{
    const struct delayq_command refused[] = {
        {.verb = "PUT", .queue = "q now x\r\nPURGE q"},
        {.verb = "PUT", .queue = "q", .id = "a b"},
        {.verb = "PUT", .queue = "q", .when = "now\nPURGE\tq"},
        {.verb = "PUT", .queue = "q", .when = "bytes=0"},
        {.verb = "PUT", .queue = "q", .when = "1s", .delay_ms = 5},
        {.verb = "PUT", .queue = "q", .options = STRINGS("url=x\nPURGE q")},
        {.verb = "PUT", .queue = "q", .options = STRINGS("Bytes=0")},
        {.verb = "PUT", .queue = "q", .options = STRINGS("now")},
        {.verb = "PUT", .queue = "q", .payload_size = 1},
        {.verb = "PUT", .payload = "PURGE q", .payload_size = 7},
        {.verb = "GET", .queue = "q", .id = "a", .payload = "PURGE q", .payload_size = 7},
        {.verb = "CANCEL", .queue = "q", .id = "x\nPURGE"},
        {.verb = "REVIVE", .queue = "q", .id = ""},
        {.verb = "PURGE", .id = "q"},
        {.verb = "PURGE q"},
        {.verb = "ack", .queue = "1"},
        {.queue = "q"},
    };
    wire_ask(cli_wire, "OK *", "PUT q 1h kept");
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        ck_assert_msg(delayq_call(client, &refused[i], &reply) == DELAYQ_INVALID && *reply.message,
                      "command %zu was sent", i);
    ck_assert_int_eq(delayq_call(client, JOB(.verb = "STATS", .queue = "q"), &reply), DELAYQ_OK);
    require_match(reply.json, "*\"waiting\":1,*");
}
END_TEST

START_TEST(any_arguments_make_at_most_one_command)
{
    static const char *const pieces[] = {"a", "q",  " ",  "\t",     "\r",      "\n",  "\"",  "\\",
                                         "=", "1s", "id", "PING\n", "bytes=3", "tz=", "\xff"};
    struct dice dice = dice_seeded(5);
    size_t sent = 0;
    for (int round = 0; round < 2000; round++) {
        char texts[5][64] = {"", "", "", "type=", ""};
        for (size_t i = 0; i < 5; i++)
            for (long count = 1 + dice_below(&dice, 2); count; count--)
                g_strlcat(
                    texts[i],
                    pieces[dice_below(&dice, dice_below(&dice, 2) ? 2 : G_N_ELEMENTS(pieces))], 64);
        const struct delayq_command pair[] = {{"PUT", texts[0], texts[1], texts[2],
                                               .payload = texts[4], strlen(texts[4]),
                                               STRINGS(texts[3])},
                                              {.verb = "QUEUE", .queue = "marker"}};
        struct delayq_reply replies[2];
        delayq_batch(client, pair, 2, replies);
        sent += replies[0].status != DELAYQ_INVALID;
        require(replies[1].json && strstr(replies[1].json, "backoff"), "round %d is out of step",
                round);
    }
    ck_assert_uint_gt(sent, 200);
}
END_TEST

START_TEST(a_batch_beyond_the_backlog_gets_each_reply_in_its_place)
{
    enum { COUNT = 3000, PAYLOAD_BYTES = 8000 };
    static char ids[COUNT][8], payload[PAYLOAD_BYTES];
    static struct delayq_command commands[COUNT];
    static struct delayq_reply replies[COUNT];
    for (int i = 0; i < COUNT; i++) {
        snprintf(ids[i], sizeof ids[i], i == 7 ? "a b" : "j%d", i - (i % 100 == 99));
        commands[i] =
            (struct delayq_command){"PUT", "q", ids[i], "1h", .payload = payload, sizeof payload};
        if (i % 100 == 99)
            commands[i] = (struct delayq_command){.verb = "GET", .queue = "q", .id = ids[i]};
    }
    ck_assert_int_eq(delayq_batch(client, commands, COUNT, replies), DELAYQ_INVALID);
    for (int i = 0; i < COUNT; i++) {
        g_autofree char *pattern = g_strdup_printf("{*\"id\":\"%s\"*}", ids[i]);
        require(replies[i].status == (i == 7 ? DELAYQ_INVALID : DELAYQ_OK), "%d: %s", i,
                replies[i].message);
        if (i % 100 == 99)
            require_match(replies[i].json, pattern);
        else if (i != 7)
            require_match(replies[i].id, ids[i]);
    }
}
END_TEST

START_TEST(a_restart_between_calls_goes_unnoticed)
{
    ck_assert_int_eq(delayq_put(client, JOB(.queue = "q", .when = "1h"), NULL), DELAYQ_OK);
    cli_restart_daemon();
    static const char large[100000]; /* enough to be sent without waiting for a step */
    ck_assert_int_eq(
        delayq_put(client, JOB("PUT", "q", .when = "1h", .payload = large, sizeof large), NULL),
        DELAYQ_OK);
    ck_assert_int_eq(member_number(wire_json(cli_wire, "STATS q"), "waiting"), 2);
    delayqd_kill(&cli_daemon);
    ck_assert_int_eq(delayq_put(client, JOB(.queue = "q"), &reply), DELAYQ_UNREACHABLE);
    require_match(reply.message, "cannot reach 127.0.0.1:*: Connection refused");
}
END_TEST

START_TEST(a_server_is_found_by_name)
{
    g_autofree char *server = g_strdup_printf("localhost:%d", cli_daemon.port);
    struct delayq *named = delayq_create(&(struct delayq_options){.server = server}, NULL);
    ck_assert_int_eq(delayq_call(named, JOB(.verb = "PING"), NULL), DELAYQ_OK);
    delayq_close(named);
    for (const char *const *bad =
             STRINGS("", ":1", "a:", "a:0", "a:65536", "a:1x", "::1", "[::1", "tcp://a:1", "a b");
         *bad; bad++) {
        ck_assert_msg(!delayq_create(&(struct delayq_options){.server = *bad}, &reply), "%s", *bad);
        require_match(reply.message, "*is not HOST:PORT*");
    }
}
END_TEST

START_TEST(options_of_a_newer_header_are_taken_only_if_unset)
{
    struct {
        struct delayq_options known;
        const char *future;
    } options = {{.server = cli_daemon.address}, NULL};
    struct delayq *made = delayq_create_sized(&options.known, sizeof options, NULL);
    ck_assert_ptr_nonnull(made);
    delayq_destroy(made);
    options.future = "must not be ignored";
    ck_assert_ptr_null(delayq_create_sized(&options.known, sizeof options, &reply));
    require_match(reply.message, "*newer libdelayq*");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, cli_setup, cli_teardown);
    tcase_add_checked_fixture(tests, open_client, close_client);
    tcase_add_test(tests, a_job_is_put_moved_read_and_cancelled);
    tcase_add_test(tests, a_retained_id_says_how_its_job_ended);
    tcase_add_test(tests, replies_of_every_shape_are_understood);
    tcase_add_test(tests, awkward_ids_and_payloads_arrive_unchanged);
    tcase_add_test(tests, what_could_become_a_second_command_is_refused);
    tcase_add_test(tests, any_arguments_make_at_most_one_command);
    tcase_add_test(tests, a_batch_beyond_the_backlog_gets_each_reply_in_its_place);
    tcase_add_test(tests, a_restart_between_calls_goes_unnoticed);
    tcase_add_test(tests, a_server_is_found_by_name);
    tcase_add_test(tests, options_of_a_newer_header_are_taken_only_if_unset);
}
