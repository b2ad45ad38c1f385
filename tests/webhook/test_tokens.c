/* What a token sees of webhook URLs, and which endpoints it reaches. */

#include "tests/cluster/rig.h"
#include "tests/net/rig.h"
#include "tests/support/suite.h"
#include "tests/webhook/stage.h"

#define TOKEN_ALL TOKEN_A
#define TOKEN_NO_WEBHOOK TOKEN_B
#define TOKEN_SHOP TOKEN_C

static const char *config(void)
{
    const char *tokens =
        rig_write(NULL, TOKEN_ALL " all\n" TOKEN_NO_WEBHOOK " put,read,admin\n" TOKEN_SHOP
                                  " all prefix=shop.\n");
    g_autofree char *text =
        g_strdup_printf(ALLOW_LOOPBACK "token-file = %s\n"
                                       "[endpoint closed]\nurl = " HTTP "/204\n"
                                       "[endpoint listed]\nurl = " HTTP "/204\n"
                                       "queues = mail, shop.orders\nqueues = shop.eu.*\n",
                        tokens, receiver.http, receiver.http);
    return g_intern_string(text);
}

static void start(void)
{
    stage_start("%s", config());
    wire_ask(wire, "OK", "AUTH " TOKEN_ALL);
}

static struct outcome export_with(const char *token)
{
    g_autofree char *variable = g_strconcat("DELAYQ_TOKEN=", token, NULL);
    return child_run(STRINGS(built_program("delayq"), "--server", delayqd.address, "export"),
                     STRINGS(variable), TEXT(""));
}

/* The URL is the job's, or its queue's. */
START_TEST(without_the_webhook_right_only_a_urls_origin_is_shown)
{
    start();
    g_autofree char *origin = g_strdup_printf(HTTP, receiver.http);
    g_autofree char *url = g_strdup_printf("url=%s/404?key=s3cr&body=no%%20s3cr", origin);
    wire_ask(wire, "OK *", "QUEUE q attempts=1 %s", _i ? url : "");
    wire_ask(wire, "OK *", "PUT q id=a %s now x", _i ? "" : url);
    receiver_next(&receiver);
    require_member(stage_await_state("a", "dead"), "last_error", "HTTP 404: no s3cr");
    const char *showing = _i ? "QUEUE q" : "GET q a";
    require_member(wire_json(wire, "%s", showing), "url", url + strlen("url="));

    struct wire *reader = rig_open_with(delayqd.port, TOKEN_NO_WEBHOOK);
    require_member(wire_json(reader, "%s", showing), "url", origin);
    require_member(wire_json(reader, "GET q a"), "last_error", "HTTP 404");
    for (const char *const *command = STRINGS("GET q a", "LIST q", "QUEUE q", "QUEUE q attempts=2",
                                              "QUEUES", "STATS q", "DUMP q");
         *command; command++)
        require(!strstr(wire_ask(reader, "*", "%s", *command), "s3cr"), "%s", reader->reply);
    require_match(reader->reply, "ERR denied *webhook right*");
    wire_close(reader);

    struct outcome refused = export_with(TOKEN_NO_WEBHOOK);
    ck_assert_int_ne(refused.status, 0);
    require_match(refused.err, "*webhook right*");
    struct outcome whole = export_with(TOKEN_ALL);
    ck_assert_int_eq(whole.status, 0);
    require_match(whole.out, "*key=s3cr*");
    outcome_deinit(&refused);
    outcome_deinit(&whole);
    g_autofree char *log = file_contents(delayqd.child.err_path, NULL);
    require(!strstr(log, "s3cr"), "%s", log);
}

START_TEST(a_token_with_a_prefix_reaches_only_endpoints_that_list_its_queue)
{
    static const struct {
        const char *queue, *endpoint;
        bool is_allowed;
    } uses[] = {
        {"shop.orders", "listed", true},   {"shop.eu.mail", "listed", true},
        {"shop.orders2", "listed", false}, {"shop.eu", "listed", false},
        {"shop.orders", "closed", false},  {"shop.orders", "absent", false},
    };
    start();
    struct wire *shop = rig_open_with(delayqd.port, TOKEN_SHOP);
    for (size_t i = 0; i < G_N_ELEMENTS(uses); i++) {
        const char *reply = uses[i].is_allowed ? "OK *" : "ERR denied *add queues = shop.*";
        wire_ask(shop, reply, "PUT %s endpoint=%s 1h x", uses[i].queue, uses[i].endpoint);
        wire_ask(shop, reply, "QUEUE %s endpoint=%s", uses[i].queue, uses[i].endpoint);
        wire_ask(shop, reply, "RESTORE %s id=r endpoint=%s 2099-01-01T00:00Z x", uses[i].queue,
                 uses[i].endpoint);
    }

    /* A token with no prefix may send any queue to any endpoint. */
    wire_ask(wire, "OK *", "QUEUE shop.other endpoint=closed");
    wire_ask(shop, "OK *", "PUT shop.other now x");
    receiver_next(&receiver);
    wire_close(shop);
}

START_TEST(in_a_cluster_the_queues_owner_applies_the_same_rules)
{
    struct rig rig = {.token = TOKEN_ALL,
                      .arguments = STRINGS("--config", rig_write(NULL, "%s", config()))};
    rig_start(&rig, 2);
    int port = rig.nodes[rig_other_than(&rig, rig_owner_of(&rig, "shop.orders"))].port;
    struct wire *shop = rig_open_with(port, TOKEN_SHOP);
    wire_ask(shop, "ERR denied *", "PUT shop.orders endpoint=closed 1h x");
    wire_ask(shop, "OK *", "PUT shop.orders endpoint=listed 1h x");
    wire_ask(shop, "OK *", "PUT shop.orders id=a url=" HTTP "/s3cr 1h x", receiver.http);
    wire_close(shop);

    struct wire *reader = rig_open_with(port, TOKEN_NO_WEBHOOK);
    require(!strstr(wire_ask(reader, "OK *", "LIST shop.orders"), "s3cr"), "%s", reader->reply);
    wire_ask(reader, "ERR denied *", "DUMP shop.orders");
    wire_ask(reader, "OK", "AUTH " TOKEN_ALL);
    wire_ask(reader, "OK *s3cr*", "LIST shop.orders");
    wire_close(reader);
    rig_stop(&rig);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, stage_set_up, stage_tear_down);
    tcase_add_loop_test(tests, without_the_webhook_right_only_a_urls_origin_is_shown, 0, 2);
    tcase_add_test(tests, a_token_with_a_prefix_reaches_only_endpoints_that_list_its_queue);
    tcase_add_test(tests, in_a_cluster_the_queues_owner_applies_the_same_rules);
}
