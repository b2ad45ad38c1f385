/* Every client in a real cluster, whose first node is killed, frozen or stopped. */
#include "tests/cluster/rig.h"
#include "tests/languages/drivers.h"
#include "tests/support/suite.h"

#include <signal.h>
#include <stdio.h>

enum { NODES = 3, TIMEOUT_MS = 10000, LEASE_MS = 30000 };

static const int signals[] = {SIGKILL, SIGSTOP, SIGTERM};

START_TEST(workers_and_producers_outlive_a_node)
{
    struct rig rig = {.arguments = STRINGS("--shards", "8", "--stop-grace", "100ms")};
    rig_start(&rig, NODES);
    g_autofree char *all =
        g_strjoin(",", rig.nodes[0].address, rig.nodes[1].address, rig.nodes[2].address, NULL);
    struct drivers drivers;
    drivers_start(&drivers, all, TIMEOUT_MS, NULL);
    drivers_put(&drivers, "a", TEXT("hold"), "ok");
    drivers_work(&drivers, 2, LEASE_MS);
    drivers_expect_start(&drivers, "a", 1, TEXT("hold"));
    struct wire *wire = wire_open(rig.nodes[1].port);
    EACH_DRIVER (driver, &drivers)
        wire_ask(wire, "OK *", "PUT %s id=b 1s x", driver->name);

    int64_t began_us = steady_now_us();
    kill(rig.nodes[0].child.pid, signals[_i]);
    drivers_expect_start(&drivers, "b", 1, TEXT("x"));
    printf("after %s, the last worker went on in %.1f s\n", sigabbrev_np(signals[_i]),
           (double)(steady_now_us() - began_us) / US_PER_S);
    fflush(stdout);

    drivers_open_gate(&drivers);
    wire_close(wire);
    wire = wire_open(rig.nodes[1].port);
    EACH_DRIVER (driver, &drivers) {
        wire_await(wire, "NOT_FOUND", "GET %s a", driver->name);
        driver_send(driver, "stop");
        driver_expect(driver, "stopped");
    }
    /* A put with no id of its own goes again, at the next node. */
    EACH_DRIVER (driver, &drivers)
        if (!driver->is_c)
            driver_send(driver, "put %s - x -", HEX(driver->name));
    EACH_DRIVER (driver, &drivers) {
        if (!driver->is_c) {
            driver_expect(driver, "put ok");
            wire_ask(wire, "OK 1", "PURGE %s", driver->name);
        }
    }
    drivers_finish(&drivers);
    wire_close(wire);
    if (signals[_i] == SIGSTOP)
        delayqd_kill(&rig.nodes[0]);
    else
        delayqd_finish(&rig.nodes[0], 0, signals[_i] == SIGTERM ? 0 : 128 + SIGKILL);
    rig_stop(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, workers_and_producers_outlive_a_node, 0, G_N_ELEMENTS(signals));
}
