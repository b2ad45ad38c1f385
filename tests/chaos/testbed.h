#pragma once

/* Three nodes under load, on a primary with a synchronous standby. Every way from a node to the
 * database or to another node leads through a relay. */

#include "tests/chaos/consumers.h"
#include "tests/chaos/producers.h"
#include "tests/chaos/relay.h"
#include "tests/cluster/rig.h"
#include "tests/support/fake_clock.h"

enum { DATABASE_SERVERS = 2 };

/* The nodes whose clocks can be moved: all of them, and only the wall clock. */
enum { PAUSABLE_NODE, SKEWED_NODE };

struct testbed {
    struct rig rig;
    int ports[CHAOS_NODES];
    struct relay to_database[CHAOS_NODES][DATABASE_SERVERS], to_node[CHAOS_NODES];
    struct fake_clock clocks[SKEWED_NODE + 1];
    struct dice dice;
    struct history history;
    struct producers producers;
    struct consumers consumers;
};

/* The producers are left at rest. */
void testbed_start(struct testbed *testbed);

/* Wait until no job is due within the next minutes, or under way. False if that does not happen. */
bool testbed_await_calm(struct testbed *testbed);

/* All but the history. */
void testbed_stop(struct testbed *testbed);
