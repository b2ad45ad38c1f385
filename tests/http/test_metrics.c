#include "protocol/stats.h"
#include "tests/http/web.h"
#include "tests/support/suite.h"

static struct site site;
static struct web *web;

static void set_up(void)
{
    site_start(&site, STRINGS("--token-file",
                              rig_write(NULL, TOKEN_A " all\n" TOKEN_B " read prefix=own.\n")));
    wire_ask(site.wire, "OK", "AUTH " TOKEN_A);
    web = web_open(site.port);
}

static void tear_down(void)
{
    web_close(web);
    site_stop(&site);
}

static void scrape(const char *path)
{
    ck_assert_int_eq(web_get(web, path, "Authorization: Bearer " TOKEN_A "\r\n"), 200);
}

static void require_line(const char *line)
{
    g_autofree char *whole = g_strconcat("\n", line, "\n", NULL);
    require(strstr(web->body, whole), "the scrape lacks %s", line);
}

static int count_of(const char *text)
{
    int count = 0;
    for (const char *rest = web->body; (rest = strstr(rest, text)); rest++)
        count++;
    return count;
}

static void require_promtool_accepts(const char *verb, const char *noun, const char *file)
{
    struct outcome outcome = child_run(STRINGS(built_program("promtool"), verb, noun, file), NULL,
                                       text_of(file ? "" : web->body));
    require(outcome.status == 0, "promtool says: %.999s%.2000s", outcome.out, outcome.err);
    outcome_deinit(&outcome);
}

/* So that no field of STATS is null. */
static void put_one_of_each(void)
{
    wire_ask(site.wire, "OK *", "PUT q @4000000000.25 x");
    wire_ask(site.wire, "OK *", "PUT q @4000000001 x");
    wire_ask(site.wire, "OK *", "RESTORE q id=d state=dead @1 x");
    wire_ask(site.wire, "OK *", "PUT q now x");
    wire_ask(site.wire, "OK", "PAUSE q");
}

START_TEST(a_scrape_shows_the_figures_in_base_units)
{
    scrape("/metrics");
    require_line("delayq_jobs{state=\"waiting\"} 0");
    ck_assert_int_eq(count_of("next_due"), 0);

    put_one_of_each();
    wire_ask(site.wire, "OK *", "PUT a\"b\\{é} now x");
    wire_ask(site.wire, "OK", "SUB a\"b\\{é}");
    wire_ask(site.wire, "OK", "ACK %ld", wire_job(site.wire)->tag);
    long lateness_us = member_number(wire_json(site.wire, "STATS"), "lateness_max_us");
    scrape("/metrics");
    require_match(web->head->str, "*Content-Type: text/plain; version=0.0.4*");
    require_line("delayq_jobs{state=\"waiting\"} 2");
    require_line("delayq_queue_jobs{queue=\"q\",state=\"ready\"} 1");
    require_line("delayq_queue_jobs{queue=\"q\",state=\"dead\"} 1");
    require_line("delayq_queue_paused{queue=\"q\"} 1");
    require_line("delayq_queue_next_due_timestamp_seconds{queue=\"q\"} 4000000000.25");
    require_line("delayq_queue_acked_total{queue=\"a\\\"b\\\\{é}\"} 1");
    require_line("# TYPE delayq_put_total counter");
    require_line("# TYPE delayq_queue_jobs gauge");
    require_line("delayq_queues_truncated 0");
    g_autofree char *lateness = g_strdup_printf("delayq_lateness_seconds{percentile=\"100\"} %.9g",
                                                (double)lateness_us / US_PER_S);
    require_line(lateness);
    require_promtool_accepts("check", "metrics", NULL);
}
END_TEST

START_TEST(the_table_the_manual_and_stats_agree)
{
    put_one_of_each();
    json_t *fields = json_deep_copy(wire_json(site.wire, "STATS"));
    json_object_update(fields, wire_json(site.wire, "STATS q"));
    g_autofree char *manual = file_contents("docs/metrics.md", NULL);
    for (const struct stat_spec *spec = stat_specs; spec < stat_specs + STAT_COUNT; spec++) {
        require(json_object_del(fields, spec->name) == 0, "STATS has no %s", spec->name);
        g_autofree char *name = g_strdup_printf("`%s`", spec->metric);
        require(strstr(manual, name), "docs/metrics.md lacks %s", name);
    }
    require(!json_object_size(fields), "protocol/stats.c lacks %s", json_dumps(fields, 0));
    json_decref(fields);
}
END_TEST

START_TEST(only_a_hundred_queues_are_labelled)
{
    for (int i = 0; i < 250; i++)
        wire_send(site.wire, "PUT %s.%03d 1h x", i < 150 ? "a" : i < 247 ? "o\"k" : "own", i);
    for (int i = 0; i < 250; i++)
        wire_expect(site.wire, "OK *");

    wire_ask(site.wire, "OK *", "RESTORE z id=a state=dead @5 x");

    scrape("/metrics");
    ck_assert_int_eq(count_of("\ndelayq_queue_put_total{"), 100);
    require_line("delayq_queue_jobs{queue=\"z\",state=\"dead\"} 1");
    require_line("delayq_queue_put_total{queue=\"a.098\"} 1");
    require_line("delayq_jobs{state=\"waiting\"} 250");
    require_line("delayq_queues_truncated 1");

    scrape("/metrics?prefix=o");
    ck_assert_int_eq(count_of("\ndelayq_queue_put_total{queue=\"o"), 100);
    require_line("delayq_queues_truncated 0");
    scrape("/metrics?prefix=o%22");
    ck_assert_int_eq(count_of("\ndelayq_queue_put_total{"), 97);

    ck_assert_int_eq(web_get(web, "/metrics", "Authorization: Bearer " TOKEN_B "\r\n"), 200);
    ck_assert_int_eq(count_of("\ndelayq_queue_put_total{"), 3);
    ck_assert_int_eq(count_of("\ndelayq_put_total"), 0);

    for (const char *const *path = STRINGS("/metrics?prefix=a%0APURGE+a.000", "/metrics?prefix");
         *path; path++)
        ck_assert_int_eq(web_get(web, *path, "Authorization: Bearer " TOKEN_A "\r\n"), 400);
    ck_assert_int_eq(member_number(wire_json(site.wire, "STATS"), "waiting"), 250);
}
END_TEST

START_TEST(the_alerts_fire_and_name_real_metrics)
{
    require_promtool_accepts("test", "rules", "tests/http/alerts.yml");
    put_one_of_each();
    scrape("/metrics");
    g_autofree char *rules = file_contents("conf/alerts.yml", NULL);
    int count = 0;
    for (const char *rest = rules; (rest = strstr(rest, "delayq_")); rest++, count++) {
        g_autofree char *type =
            g_strdup_printf("# TYPE %.*s ", (int)strspn(rest, "abcdefghijklmnopqrstuvwxyz_"), rest);
        require(count_of(type) == 1, "the scrape lacks %s", type);
    }
    ck_assert_int_gt(count, 0);
}
END_TEST

START_TEST(a_queue_that_has_drained_keeps_its_series)
{
    wire_ask(site.wire, "OK *", "PUT gone id=a 1h x");
    wire_ask(site.wire, "OK", "CANCEL gone a");
    scrape("/metrics");
    require_line("delayq_queue_cancelled_total{queue=\"gone\"} 1");
    require_line("delayq_queues_truncated 0");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_scrape_shows_the_figures_in_base_units);
    tcase_add_test(tests, the_table_the_manual_and_stats_agree);
    tcase_add_test(tests, only_a_hundred_queues_are_labelled);
    tcase_add_test(tests, the_alerts_fire_and_name_real_metrics);
    tcase_add_test(tests, a_queue_that_has_drained_keeps_its_series);
}
