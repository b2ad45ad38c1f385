/* From one daemon to a cluster and back, with the programs that a user has. */

#include "tests/cluster/rig.h"
#include "tests/support/suite.h"

enum { QUEUES = 8 };

static char *export_from(const struct delayqd *daemon)
{
    struct outcome outcome = child_run(
        STRINGS(built_program("delayq"), "--server", daemon->address, "export"), NULL, TEXT(""));
    require(outcome.status == 0, "the export failed: %s", outcome.err);
    g_free(outcome.err);
    return outcome.out;
}

static void import_to(const struct delayqd *daemon, const char *lines)
{
    struct outcome outcome =
        child_run(STRINGS(built_program("delayq"), "--server", daemon->address, "import"), NULL,
                  text_of(lines));
    require(outcome.status == 0, "the import failed: %s", outcome.err);
    outcome_deinit(&outcome);
}

START_TEST(an_export_survives_the_way_there_and_back)
{
    struct delayqd first = {0};
    delayqd_start(&first);
    struct wire *wire = wire_open(first.port);
    for (int at = 0; at < QUEUES; at++) {
        wire_ask(wire, "OK *", "QUEUE q\"}%d attempts=%d", at, at + 1);
        wire_ask(wire, "OK *", "PUT q\"}%d id=once 1h payload %d", at, at);
        wire_ask(wire, "OK *", "PUT q\"}%d id=series every=1d @4000000000 x", at);
    }
    wire_close(wire);
    g_autofree char *original = export_from(&first);
    delayqd_stop(&first);
    require_match(original, "*payload 0*payload 7*");

    struct rig rig = {.arguments = STRINGS("--shards", "4")};
    rig_start(&rig, 2);
    import_to(&rig.nodes[0], original);
    g_autofree char *of_cluster = export_from(&rig.nodes[1]);
    rig_stop(&rig);

    struct delayqd last = {0};
    delayqd_start(&last);
    import_to(&last, of_cluster);
    g_autofree char *returned = export_from(&last);
    delayqd_stop(&last);
    require(g_str_equal(returned, original), "it was:\n%.1500s\nand is:\n%.1500s", original,
            returned);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, an_export_survives_the_way_there_and_back);
}
