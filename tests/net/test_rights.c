/* Every command against every right, on both ports. */

#include "protocol/commands.h"
#include "tests/net/rig.h"
#include "tests/support/suite.h"

/* A token's rights, a letter each. */
static const char *const grants[] = {"p", "c", "r", "a", "w", "pw", "aw", "pcrw", "pcraw"};

enum { SHARED = 1, PROTOCOL_ONLY = 2, WHOLE_DAEMON = 4, NEEDS_TEST_CLOCK = 8 };

/* `~` stands for a queue. Nothing here falls due, so no URL is ever called. */
static const struct {
    const char *line, *needs;
    int flags;
} commands[] = {
    {"PUT ~ 1h x", "p", 0},
    {"PUT ~ url=http://127.0.0.1:9/ 1h x", "pw", 0},
    {"PUT ~ endpoint=named 1h x", "p", 0},
    {"CANCEL ~ a", "p", 0},
    {"MOVE ~ a 1h", "p", 0},
    {"UPDATE ~ a attempts=2", "p", 0},
    {"UPDATE ~ a url=http://127.0.0.1:9/", "pw", 0},
    {"GET ~ a", "r", 0},
    {"LIST * group=g", "r", SHARED},
    {"LIST ~", "r", 0},
    {"HISTORY * group=g", "r", SHARED},
    {"HISTORY ~", "r", 0},
    {"QUEUES prefix=~", "r", 0},
    {"STATS ~", "r", 0},
    {"STATS", "r", SHARED | WHOLE_DAEMON},
    {"TIMELINE ~", "r", 0},
    {"TIMELINE", "r", SHARED | WHOLE_DAEMON},
    {"TRENDS ~", "r", 0},
    {"TRENDS", "r", SHARED | WHOLE_DAEMON},
    {"ENDPOINTS ~", "r", 0},
    {"CLUSTER", "r", SHARED | WHOLE_DAEMON},
    {"ADVANCE 1h", "a", SHARED | WHOLE_DAEMON | NEEDS_TEST_CLOCK},
    {"SUB ~", "c", PROTOCOL_ONLY},
    {"SUB ~*", "c", PROTOCOL_ONLY},
    {"SUB *", "c", PROTOCOL_ONLY | SHARED | WHOLE_DAEMON},
    {"UNSUB ~", "c", PROTOCOL_ONLY},
    {"TAKE ~", "c", 0},
    {"ACK r00000000000000000000000000000000000000000000000000000000.~", "c", 0},
    {"ACK 1", "c", SHARED},
    {"NACK 1", "c", SHARED},
    {"TOUCH 1", "c", SHARED},
    {"RELEASE 1", "c", SHARED},
    {"QUEUE ~", "r", 0},
    {"QUEUE ~ attempts=3", "a", 0},
    {"QUEUE ~ url=http://127.0.0.1:9/", "aw", 0},
    {"QUEUE ~ url=", "a", 0},
    {"PAUSE ~", "a", 0},
    {"RESUME ~", "a", 0},
    {"REVIVE ~", "a", 0},
    {"DUMP ~.without-urls", "a", 0},
    {"RESTORE ~ id=r 2099-01-01T00:00Z x", "a", 0},
    {"RESTORE ~ id=u url=http://127.0.0.1:9/ 2099-01-01T00:00Z x", "aw", 0},
    {"PURGE ~", "a", 0},
    {"PING", "", SHARED},
    {"HELP PING", "", SHARED},
    {"QUIT", "", PROTOCOL_ONLY | SHARED},
};

static struct delayqd server;
static int http_port;

static const char *token_for(const char *letters)
{
    g_autofree char *token = g_strconcat(TOKEN_A "-", letters, NULL);
    return g_intern_string(token);
}

static void set_up(void)
{
    g_autoptr(GString) file = g_string_new(TOKEN_B " all prefix=own.\n");
    for (size_t i = 0; i < G_N_ELEMENTS(grants); i++) {
        g_string_append(file, token_for(grants[i]));
        for (const char *const *name = STRINGS("put", "consume", "read", "admin", "webhook"); *name;
             name++)
            if (strchr(grants[i], **name))
                g_string_append_printf(file, " %s", *name);
        g_string_append_c(file, '\n');
    }
    server.arguments =
        STRINGS("--token-file", rig_write(NULL, "%s", file->str), "--http", "127.0.0.1:0",
                "--webhook-allow", "127.0.0.1", "--config",
                rig_write(NULL, "[endpoint named]\nurl = http://127.0.0.1:9/\nqueues = own.*\n"));
    delayqd_start(&server);
    http_port = rig_port_after(&server.child, "serving HTTP on 127.0.0.1:");
}

static void tear_down(void)
{
    delayqd_stop(&server);
}

enum verdict { RUNS, NEEDS_TOKEN, DENIED, FAILS };

static enum verdict ask_protocol(const char *token, const char *line)
{
    struct wire *wire = token ? rig_open_with(server.port, token) : wire_open(server.port);
    const char *reply = wire_ask(wire, "*", "%s", line);
    enum verdict verdict = g_str_has_prefix(reply, "ERR auth ")     ? NEEDS_TOKEN
                           : g_str_has_prefix(reply, "ERR denied ") ? DENIED
                           : g_str_has_prefix(reply, "ERR ")        ? FAILS
                                                                    : RUNS;
    wire_close(wire);
    return verdict;
}

static enum verdict ask_http(const char *token, const char *line)
{
    int status = rig_post(wire_open(http_port), token, line);
    if (status == 200 || status == 404 || status == 409)
        return RUNS;
    return status == 401 ? NEEDS_TOKEN : status == 403 ? DENIED : FAILS;
}

static void require_verdict(size_t command, const char *queue, const char *token,
                            enum verdict wanted)
{
    static const char *const names[] = {"run", "need a token", "be denied", "fail"};
    g_autoptr(GString) line = g_string_new(commands[command].line);
    g_string_replace(line, "~", queue, 1);
    wanted = wanted == RUNS && commands[command].flags & NEEDS_TEST_CLOCK ? FAILS : wanted;
    enum verdict got = ask_protocol(token, line->str);
    require(got == wanted, "%s with %s should %s, not %s", line->str, token ? token : "no token",
            names[wanted], names[got]);

    /* Over HTTP even PING takes a token, and what needs a connection never runs. */
    wanted = !token ? NEEDS_TOKEN : commands[command].flags & PROTOCOL_ONLY ? FAILS : wanted;
    got = ask_http(token, line->str);
    require(got == wanted, "over HTTP, %s with %s should %s, not %s", line->str,
            token ? token : "no token", names[wanted], names[got]);
}

START_TEST(each_command_needs_its_rights_and_no_others)
{
    for (size_t c = 0; c < G_N_ELEMENTS(commands); c++) {
        const char *needs = commands[c].needs;
        require_verdict(c, "q", NULL, needs[0] ? NEEDS_TOKEN : RUNS);
        for (size_t g = 0; g < G_N_ELEMENTS(grants); g++)
            require_verdict(c, "q", token_for(grants[g]),
                            strspn(needs, grants[g]) == strlen(needs) ? RUNS : DENIED);
    }
}
END_TEST

START_TEST(a_prefix_bounds_every_command)
{
    for (size_t c = 0; c < G_N_ELEMENTS(commands); c++) {
        require_verdict(c, "own.q", TOKEN_B, commands[c].flags & WHOLE_DAEMON ? DENIED : RUNS);
        if (!(commands[c].flags & SHARED))
            require_verdict(c, "owner", TOKEN_B, DENIED);
    }

    struct wire *wire = rig_open_with(server.port, token_for("p"));
    wire_ask(wire, "OK *", "PUT own.q 1h x");
    wire_ask(wire, "OK *", "PUT owner 1h x");
    wire_close(wire);
    wire = rig_open_with(server.port, TOKEN_B);
    wire_ask(wire, "ERR denied *", "SUB own*");
    json_t *queues = json_object_get(wire_json(wire, "QUEUES prefix=o"), "queues");
    ck_assert_uint_eq(json_array_size(queues), 1);
    ck_assert_str_eq(member_string(json_array_get(queues, 0), "name"), "own.q");
    wire_close(wire);
}
END_TEST

START_TEST(the_table_leaves_out_no_command)
{
    bool is_listed[VERB_COUNT + 1] = {[VERB_AUTH] = true};
    for (size_t c = 0; c < G_N_ELEMENTS(commands); c++)
        is_listed[verb_find((struct text){commands[c].line, strcspn(commands[c].line, " ")})] =
            true;
    for (int verb = 0; verb < VERB_COUNT; verb++)
        require(is_listed[verb], "add %s to the table", command_specs[verb].name.data);
}
END_TEST

START_TEST(only_the_whole_token_admits)
{
    const char *const *near_misses = STRINGS(TOKEN_C, (TOKEN_B "b"), &TOKEN_B[1], "all", TOKEN_A);
    struct wire *wire = wire_open(server.port);
    for (const char *const *token = near_misses; *token; token++) {
        wire_ask(wire, "ERR auth *", "AUTH %s", *token);
        wire_ask(wire, "ERR auth *AUTH <token>*", "PUT own.q 1h x");
        ck_assert_int_eq(ask_http(*token, "PUT own.q 1h x"), NEEDS_TOKEN);
    }
    /* A refused payload is not run as commands. */
    wire_ask(wire, "ERR auth *", "PUT own.q bytes=29 1h\r\nAUTH " TOKEN_B);
    wire_ask(wire, "ERR auth *", "STATS own.q");

    wire_ask(wire, "OK", "AUTH " TOKEN_B);
    wire_ask(wire, "ERR auth *", "AUTH " TOKEN_C);
    wire_ask(wire, "ERR denied *", "AUTH %s", token_for("p"));
    ck_assert_int_eq(member_number(wire_json(wire, "STATS own.q"), "waiting"), 0);
    wire_close(wire);
}
END_TEST

START_TEST(a_group_is_listed_and_purged_only_where_the_token_reaches)
{
    struct wire *all = rig_open_with(server.port, token_for("pcraw")),
                *own = rig_open_with(server.port, TOKEN_B);
    wire_ask(all, "OK *", "PUT own.q id=mine group=u 1h x");
    wire_ask(all, "OK *", "PUT other.q id=a group=u 1h x");
    wire_ask(all, "OK *", "PUT other.q id=b group=u 1h x");
    wire_ask(all, "OK *", "PUT other.q id=c 1h x");
    g_autofree char *cursor =
        g_strdup(member_string(wire_json(all, "LIST * group=u limit=1"), "next"));
    wire_ask(own, "OK {\"jobs\":[{\"id\":\"mine\"*", "LIST * group=u after=%s", cursor);
    wire_ask(own, "ERR denied *", "PURGE other.* group=u");
    wire_ask(own, "OK 1", "PURGE o* group=u");
    wire_close(own);
    struct wire *putter = rig_open_with(server.port, token_for("p"));
    wire_ask(putter, "ERR denied *", "PURGE other.q");
    wire_ask(putter, "ERR denied *", "REVIVE other.q group=u");
    wire_ask(putter, "OK 2", "PURGE * group=u");
    wire_close(putter);
    wire_close(all);
}
END_TEST

START_TEST(a_webhooks_headers_are_for_those_with_the_webhook_right)
{
    struct wire *all = rig_open_with(server.port, token_for("pcraw")),
                *limited = rig_open_with(server.port, token_for("p"));
    wire_ask(all, "OK *", "QUEUE hooks url=http://127.0.0.1:9/");
    wire_ask(all, "OK *", "PUT hooks id=a header=\"X-Key: secret\" 1h x");
    wire_ask(all, "OK *", "PUT plain id=a header=\"X-Key: open\" 1h x");
    wire_ask(all, "OK *", "PUT plain id=u url=http://127.0.0.1:9/ 1h x");
    wire_ask(all, "OK *", "PUT named id=a endpoint=named header=\"X-Key: secret\" 1h x");
    wire_ask(limited, "ERR denied *webhook right*", "PUT hooks header=\"X-Key: mine\" 1h x");
    wire_ask(limited, "OK *", "PUT hooks header=\"traceparent: 00-1-2-01\" 1h x");
    wire_ask(limited, "ERR denied *webhook right*", "UPDATE hooks a payload=forged");
    wire_ask(limited, "ERR denied *webhook right*", "UPDATE plain u payload=forged");
    wire_ask(limited, "ERR denied *webhook right*", "UPDATE plain u url=");
    wire_ask(limited, "OK *", "PUT later header=\"X-Key: mine\" 1h x");
    wire_ask(all, "OK {*\"headers_held\":true*", "DUMP later");
    ck_assert_ptr_null(strstr(wire_ask(all, "OK {*", "DUMP plain"), "headers_held"));
    wire_close(limited);
    limited = rig_open_with(server.port, token_for("r"));
    wire_ask(limited, "OK {*\"headers\":{\"X-Key\":null}*", "GET hooks a");
    wire_ask(limited, "OK {*\"headers\":{\"X-Key\":null}*", "LIST named");
    wire_ask(limited, "OK {*\"headers\":{\"X-Key\":\"open\"}*", "GET plain a");
    wire_close(limited);
    limited = rig_open_with(server.port, token_for("a"));
    wire_ask(limited, "ERR denied *webhook right*", "DUMP named");
    wire_ask(all, "OK {*\"X-Key\":\"secret\"*", "DUMP named");
    wire_close(limited);
    wire_close(all);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, each_command_needs_its_rights_and_no_others);
    tcase_add_test(tests, a_prefix_bounds_every_command);
    tcase_add_test(tests, the_table_leaves_out_no_command);
    tcase_add_test(tests, only_the_whole_token_admits);
    tcase_add_test(tests, a_group_is_listed_and_purged_only_where_the_token_reaches);
    tcase_add_test(tests, a_webhooks_headers_are_for_those_with_the_webhook_right);
}
