#include "tests/outbox/shop.h"

#include <signal.h>

struct postgres database;

const char *conninfo_of(const char *role)
{
    g_autofree char *user = g_strconcat("user=", role, NULL);
    return postgres_conninfo_with(&database, user);
}

void outbox_install(const char *conninfo, const char *reply)
{
    struct outcome outcome =
        child_run(STRINGS(built_program("delayq-outbox"), "--postgres", conninfo, "--install"),
                  NULL, TEXT(""));
    require(outcome.status == 0, "%s", outcome.err);
    require_match(outcome.out, reply);
    outcome_deinit(&outcome);
}

void shop_open(void)
{
    postgres_start(&database);
    postgres_ask(&database, "CREATE ROLE relay LOGIN; CREATE ROLE shop LOGIN;"
                            "GRANT CREATE ON DATABASE postgres TO relay;"
                            "GRANT CREATE ON SCHEMA public TO shop");
    outbox_install(conninfo_of("relay"), "Installed *");
    outbox_install(conninfo_of("relay"), "*already*");
    sql_ask(conninfo_of("relay"), "GRANT USAGE ON SCHEMA delayq TO shop;"
                                  "GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA delayq TO shop");
    scene_begin();
}

void shop_close(void)
{
    scene_end();
    postgres_stop(&database);
}

struct child outbox_start(const char *conninfo, const char *const *variables)
{
    return child_start(
        STRINGS(built_program("delayq-outbox"), "--postgres", conninfo, "--server", server.address),
        variables);
}

void outbox_stop(struct child *relay)
{
    g_free(child_await(relay, relay->err_path, "*: relaying\n*"));
    struct outcome outcome = child_finish(relay, SIGTERM);
    require(outcome.status == 0, "the relay ended with %d: %.2000s", outcome.status, outcome.err);
    outcome_deinit(&outcome);
}

void await_relayed(void)
{
    postgres_await(&database,
                   "SELECT NOT EXISTS (SELECT FROM delayq.outbox_status WHERE backlog > 0)");
}
