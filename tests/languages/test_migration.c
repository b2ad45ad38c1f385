/* The scripts of client/migrate/, between real servers and `delayq import`. */
#include "tests/client/cli.h"
#include "tests/support/suite.h"

#include <signal.h>

/* The first of January 2099. */
#define FAR_MS "4070908800000"

static struct child server;
static int port;

/* Its arguments have $0 for a port that was free a moment ago. */
static void start_server(const char *line)
{
    struct delayqd placeholder = {0};
    delayqd_start(&placeholder);
    delayqd_stop(&placeholder);
    port = placeholder.port;
    g_autofree char *number = g_strdup_printf("%d", port);
    server = child_start(STRINGS("sh", "-c", line, number), NULL);
    struct wire *wire;
    for (int64_t deadline_us = steady_now_us() + PATIENCE_US; !(wire = wire_try_open(port));) {
        require(steady_now_us() < deadline_us, "%s does not listen", line);
        pass_time_until(steady_now_us() + US_PER_MS);
    }
    wire_close(wire);
}

#define REDIS "exec redis-server --bind 127.0.0.1 --port $0 --save ''"

/* In the folder where the scripts find their packages, with the server's port in $PORT. */
static void run(const char *line, const char *out, const char *err)
{
    g_autofree char *script = g_strdup_printf("cd \"$1\" && export PORT=%d && %s", port, line);
    cli_check(cli_shell(script, built_program("migrate")), 0, out, err);
}

static void stop_server(void)
{
    struct outcome outcome = child_finish(&server, SIGKILL);
    outcome_deinit(&outcome);
}

START_TEST(bullmq_jobs_keep_their_ids_times_and_data)
{
    start_server(REDIS);
    run("node --input-type=module -e '"
        "import { Queue } from \"bullmq\";"
        "const queue = new Queue(\"mail\", { connection: { host: \"127.0.0.1\", port: "
        "+process.env.PORT } });"
        "const timestamp = Date.now(), delay = " FAR_MS " - timestamp;"
        "await queue.add(\"send\", { to: \"é\" }, { jobId: \"a b\", timestamp, delay, attempts: 3 "
        "});"
        "await queue.add(\"first\", 1, { jobId: \"urgent\", priority: 1 });"
        "await queue.addBulk(Array(1001).fill({ name: \"now\", data: 1 }));"
        "await queue.upsertJobScheduler(\"daily\", { pattern: \"0 9 * * *\" });"
        "await queue.close();'",
        "", "");
    run("./bullmq.mjs redis://127.0.0.1:$PORT mail | delayq import", "*",
        "left out: *daily* repeats*");
    run("! ./bullmq.mjs redis://127.0.0.1:$PORT mail other", "", "*no queue mail*other*");
    wire_ask(cli_wire, "OK {\"waiting\":1,\"ready\":1002,*", "STATS mail");
    json_t *job = wire_json(cli_wire, "GET mail %s", "a%20b");
    ck_assert_int_eq(member_number(job, "due_ms"), atoll(FAR_MS));
    ck_assert_int_eq(member_number(job, "max_attempts"), 3);
    ck_assert_str_eq(member_string(job, "payload"), "{\"name\":\"send\",\"data\":{\"to\":\"é\"}}");
    stop_server();
}
END_TEST

START_TEST(sorted_sets_go_in_once_whatever_their_unit_and_packing)
{
    start_server(REDIS);
    run("redis-cli -p $PORT EVAL \""
        "redis.call('zadd', 'plain', " FAR_MS ", 'a\\255', " FAR_MS " / 1000 + 1, 'b') "
        "for i = 1, 1000 do redis.call('zadd', 'plain', 1700000000 + i, i) end "
        "return redis.call('zadd', 'redisson_delay_queue_timeout:{r}', "
        "1, struct.pack('dLc0', 0.5, 3, 'old'), 2, struct.pack('Bc0Lc0', 8, '12345678', 3, "
        "'new'))\" 0",
        "2\n", "");
    run("for twice in 1 2; do ./sorted-set.mjs redis://127.0.0.1:$PORT plain q | delayq import; "
        "done",
        "*", "*");
    wire_ask(cli_wire, "OK {\"waiting\":2,\"ready\":1000,*", "STATS q");
    wire_ask(cli_wire, "*" FAR_MS "*\"Yf8=\"*4070908801000*\"b\"*",
             "LIST q state=waiting payloads=yes");
    run("./sorted-set.mjs redis://127.0.0.1:$PORT 'redisson_delay_queue_timeout:{r}' r | delayq "
        "import",
        "*", "*");
    wire_ask(cli_wire, "*\"payload\":\"old\"*\"payload\":\"new\"*", "LIST r payloads=yes");
    stop_server();
}
END_TEST

START_TEST(beanstalkd_jobs_keep_their_tubes_states_and_order_and_are_not_early)
{
    start_server("exec beanstalkd -l 127.0.0.1 -p $0");
    int64_t due_ms = wall_now_us() / US_PER_MS + 3600 * US_PER_MS;
    run("printf '%s\\r\\n' 'use mail' 'put 0 0 9 1' a 'watch mail' reserve 'bury 1 0' "
        "'put 0 0 9 1' b 'delete 2' 'put 0 3600 9 4' c d 'use other' 'put 0 0 9 0' '' "
        "'put 0 0 9 1' e quit | "
        "nc 127.0.0.1 $PORT",
        "*INSERTED 5*", "");
    run("./beanstalkd.py 127.0.0.1:$PORT | delayq import", "*", "*");
    wire_ask(cli_wire, "OK {\"waiting\":1,\"ready\":0,\"leased\":0,\"dead\":1,*", "STATS mail");
    wire_ask(cli_wire, "*\"id\":\"4\"*\"id\":\"5\"*", "LIST other state=ready");
    json_t *job = wire_json(cli_wire, "GET mail 3");
    ck_assert_str_eq(member_string(job, "payload"), "c\r\nd");
    ck_assert_int_ge(member_number(job, "due_ms"), due_ms);
    ck_assert_int_le(member_number(job, "due_ms"), wall_now_us() / US_PER_MS + 3602 * US_PER_MS);
    stop_server();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, cli_setup, cli_teardown);
    tcase_add_test(tests, bullmq_jobs_keep_their_ids_times_and_data);
    tcase_add_test(tests, sorted_sets_go_in_once_whatever_their_unit_and_packing);
    tcase_add_test(tests, beanstalkd_jobs_keep_their_tubes_states_and_order_and_are_not_early);
}
