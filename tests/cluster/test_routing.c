/* What a client sees of a cluster at peace. The parts share one, which is most of the cost. */

#include "tests/cluster/rig.h"
#include "tests/support/scratch.h"
#include "tests/support/suite.h"

#define ADMIN "admin-token-0123456789"
#define READER "reader-token-0123456789"
#define SHOP "shop-token-0123456789"

enum { QUEUES = 12, QUIET_US = 50 * 1000 };

static struct rig rig;

static struct wire *dial(int node, const char *token)
{
    struct wire *wire = wire_open(rig.nodes[node].port);
    wire_ask(wire, "OK", "AUTH %s", token);
    return wire;
}

static void replies_from_all_shards_come_in_order(void)
{
    struct wire *wire = dial(0, ADMIN);
    for (int at = 0; at < 600; at++)
        wire_send(wire, at % 7 ? "PUT mix%02d id=\"j%d\\\"\" 1h x" : "BOGUS %d %d", at % QUEUES,
                  at);
    for (int at = 0; at < 600; at++) {
        g_autofree char *pattern = g_strdup_printf("OK j%d\" *", at);
        wire_expect(wire, at % 7 ? pattern : "ERR unknown *");
    }
    wire_close(wire);
}

static void figures_and_pages_cover_every_shard(void)
{
    struct wire *wire = dial(1, ADMIN);
    const json_t *stats = wire_json(wire, "STATS");
    ck_assert_int_eq(member_number(stats, "waiting"), 514);
    ck_assert_int_eq(member_number(stats, "queues"), QUEUES);
    wire_ask(wire, "OK {*\"counts\":[514,0]}", "TIMELINE span=4h buckets=2");

    g_autofree char *after = g_strdup("");
    for (int page = 0; page < QUEUES / 4; page++) {
        const json_t *reply = wire_json(wire, "QUEUES limit=4 %s", after);
        ck_assert_uint_eq(json_array_size(json_object_get(reply, "queues")), 4);
        for (size_t at = 0; at < 4; at++) {
            g_autofree char *name = g_strdup_printf("mix%02zu", (size_t)page * 4 + at);
            ck_assert_str_eq(
                member_string(json_array_get(json_object_get(reply, "queues"), at), "name"), name);
        }
        const char *next = json_string_value(json_object_get(reply, "next"));
        ck_assert_int_eq(next == NULL, page == QUEUES / 4 - 1);
        g_free(after);
        after = g_strconcat("after=", next, NULL);
    }

    /* Two queues have one job fewer than the others. */
    const json_t *most = wire_json(wire, "QUEUES sort=waiting limit=9");
    wire_ask(wire,
             "OK {\"queues\":[{*\"waiting\":43,*\"waiting\":42,*\"waiting\":42,*}],\"next\":null}",
             "QUEUES sort=waiting after=%s", member_string(most, "next"));
    wire_ask(wire, "OK {\"queues\":[{\"name\":\"mix03\",*}],\"next\":null}",
             "QUEUES id=\"j15\\\"\"");
    wire_await(wire, "*514],\"ready\":*", "TRENDS span=5m");
    wire_close(wire);
}

static void a_wildcard_has_one_prefetch_and_one_series_of_tags(void)
{
    struct wire *wire = dial(0, ADMIN);
    for (int at = 0; at < QUEUES; at++)
        wire_ask(wire, "OK *", "PUT wild%d now x", at);
    wire_ask(wire, "OK", "SUB wild* prefetch=3");
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (long first = 1; first <= QUEUES; first += 3) {
        for (long tag = first; tag < first + 3; tag++) {
            const struct wire_job *job = wire_job(wire);
            ck_assert_int_eq(job->tag, tag);
            ck_assert(g_hash_table_add(seen, (void *)g_intern_string(job->queue)));
        }
        ck_assert_ptr_null(wire_job_by(wire, steady_now_us() + QUIET_US));
        ck_assert_int_eq(member_number(wire_json(wire, "STATS"), "leased"), 3);
        g_autofree char *unknown = g_strdup_printf("NOT_FOUND 99 %ld", first);
        wire_ask(wire, unknown, "ACK 99 %ld %ld %ld %ld", first, first + 1, first + 2, first);
    }
    ck_assert_int_eq(member_number(wire_json(wire, "STATS"), "subscribers"), 1);

    /* A lease that runs out gives its slot back, whichever shard it is in. */
    wire_ask(wire, "OK", "SUB wild* prefetch=1 lease=50ms");
    wire_ask(wire, "OK *", "PUT %s attempts=1 now x", rig_queue_on(&rig, 0, "wild"));
    wire_ask(wire, "OK *", "PUT %s attempts=1 now x", rig_queue_on(&rig, 1, "wild"));
    long lapsed = wire_job(wire)->tag;
    wire_job(wire);
    wire_ask(wire, "NOT_FOUND *", "TOUCH %ld", lapsed);
    wire_close(wire);
}

static void the_owner_acts_with_the_rights_of_the_caller(void)
{
    const char *queue = rig_queue_on(&rig, 1, "shop.");
    struct wire *wire = dial(0, SHOP);
    wire_ask(wire, "OK a *", "PUT %s id=a 1h x", queue);
    wire_ask(wire, "ERR denied *", "PUT mix01 1h x");
    wire_ask(wire, "ERR denied *", "STATS");
    ck_assert_uint_eq(json_array_size(json_object_get(wire_json(wire, "QUEUES"), "queues")), 1);
    wire_close(wire);

    wire = dial(0, READER);
    wire_ask(wire, "OK {*", "GET %s a", queue);
    wire_ask(wire, "ERR denied *", "CANCEL %s a", queue);
    wire_ask(wire, "OK", "AUTH " ADMIN);
    wire_ask(wire, "OK", "CANCEL %s a", queue);
    wire_close(wire);
}

static void the_port_for_nodes_serves_nobody_without_the_key(const char *address, int port)
{
    struct wire *wire = wire_open(port);
    wire_send(wire, "PUT intruder 1h x");
    wire_expect_end(wire);
    wire_close(wire);
    struct outcome outcome =
        child_run(STRINGS("openssl", "s_client", "-connect", address, "-psk_identity", "delayq",
                          "-psk", "00112233445566778899aabbccddeeff"),
                  NULL, TEXT(""));
    ck_assert_int_ne(outcome.status, 0);
    require_match(outcome.err, "*alert*");
    outcome_deinit(&outcome);
}

static void the_owner_keeps_to_its_own_limit_on_payloads(void)
{
    const char *queue = rig_queue_on(&rig, 0, "large");
    g_autofree char *payload = g_strnfill(2000000, 'x');
    struct wire *wire = dial(1, ADMIN);
    wire_send(wire, "PUT %s 1h %s", queue, payload);
    wire_send(wire, "PUT %s id=small 1h x", queue);
    wire_expect(wire, "ERR too_big * 1048576 bytes*");
    wire_expect(wire, "OK small *");
    wire_close(wire);
}

START_TEST(any_node_answers_for_the_whole_cluster)
{
    const char *tokens = scratch_file(
        "tokens", TEXT(ADMIN " all\n" READER " read\n" SHOP " put,read prefix=shop.\n"));
    int port = free_port();
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", port);
    rig = (struct rig){
        .arguments = STRINGS("--token-file", tokens),
        .own_arguments = {STRINGS("--cluster-listen", address), STRINGS("--max-payload", "2MiB")},
        .token = ADMIN};
    rig_start(&rig, 2);
    replies_from_all_shards_come_in_order();
    figures_and_pages_cover_every_shard();
    a_wildcard_has_one_prefetch_and_one_series_of_tags();
    the_owner_acts_with_the_rights_of_the_caller();
    the_owner_keeps_to_its_own_limit_on_payloads();
    the_port_for_nodes_serves_nobody_without_the_key(address, port);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_start_that_cannot_work_says_why_and_hides_the_password)
{
    int port = free_port();
    g_autofree char *refused = g_strdup_printf("host=127.0.0.1 port=%d password=hunter2", port);
    g_autofree char *with_at = g_strdup_printf("postgresql://me:a@hunter2@127.0.0.1:%d/db", port);
    rig_expect_refusal(with_at, scratch_folder(), "*not a connection string*");
    rig_expect_refusal("host=127.0.0.1 password=my hunter2", scratch_folder(),
                       "*not a connection string*");
    g_autofree char *used = g_path_get_dirname(scratch_file("0000000001.journal", TEXT("")));
    rig_expect_refusal(refused, used, "*ran alone*export*");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, any_node_answers_for_the_whole_cluster);
    tcase_add_test(tests, a_start_that_cannot_work_says_why_and_hides_the_password);
}
