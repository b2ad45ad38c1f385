#include "daemon/cluster/members/plan.h"
#include "tests/support/require.h"
#include "tests/support/suite.h"

enum { NODES_MAX = 9, SHARDS_MAX = 40, ROUNDS = 300, SEED = 9 };

static struct member members[NODES_MAX];
static struct shard_state shards[SHARDS_MAX];
static struct membership membership = {.members = members, .shards = shards};

static size_t targeted_at(int64_t node)
{
    size_t count = 0;
    for (size_t at = 0; at < membership.shard_count; at++)
        count += shards[at].target == node;
    return count;
}

static void require_even_shares(void)
{
    for (size_t at = 0; at < membership.member_count; at++) {
        size_t share = targeted_at(members[at].id);
        require(share - membership.shard_count / membership.member_count <= 1,
                "a node of %zu gets %zu of %zu shards", membership.member_count, share,
                membership.shard_count);
    }
    ck_assert_uint_eq(targeted_at(0), 0);
}

/* Shards are let go and claimed in any order, and nobody may change course meanwhile. */
static void carry_out(GRand *random)
{
    struct shard_state planned[SHARDS_MAX];
    memcpy(planned, shards, sizeof planned);
    for (int step = 0; step < 2 * SHARDS_MAX; step++) {
        struct shard_state *moved =
            &shards[g_rand_int_range(random, 0, (int)membership.shard_count)];
        if (moved->owner != moved->target)
            moved->owner = moved->owner ? 0 : moved->target;
        plan_shards(&membership);
        for (size_t at = 0; at < membership.shard_count; at++)
            require(shards[at].target == planned[at].target &&
                        shards[at].standby == planned[at].standby,
                    "the plan for shard %zu has changed", at);
    }
    for (size_t at = 0; at < membership.shard_count; at++)
        shards[at].owner = shards[at].target;
}

static void add_node(int64_t id)
{
    members[membership.member_count++] = (struct member){.id = id, .takes_shards = true};
    plan_shards(&membership);
    for (size_t at = 0; at < membership.shard_count; at++)
        require(shards[at].target == shards[at].owner || shards[at].target == id,
                "shard %zu moves between old nodes", at);
}

static void lose_node(size_t lost)
{
    int64_t id = members[lost].id;
    memmove(members + lost, members + lost + 1,
            (--membership.member_count - lost) * sizeof *members);
    struct shard_state before[SHARDS_MAX];
    memcpy(before, shards, sizeof before);
    plan_shards(&membership);
    for (size_t at = 0; at < membership.shard_count; at++)
        require(shards[at].target ==
                    (before[at].owner == id ? before[at].standby : before[at].owner),
                "shard %zu does not stay, or go to its standby", at);
}

START_TEST(shares_are_even_and_only_what_must_move_does)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    membership.shard_count = (size_t[]){1, 5, 16, SHARDS_MAX}[_i];
    for (int64_t id = 1; id <= ROUNDS; id++) {
        if (membership.member_count < 2 ||
            (membership.member_count < NODES_MAX && g_rand_boolean(random)))
            add_node(id);
        else
            lose_node(g_rand_int(random) % membership.member_count);
        require_even_shares();
        carry_out(random);
    }
}
END_TEST

START_TEST(routers_and_silent_nodes_get_nothing)
{
    membership.shard_count = 4;
    membership.member_count = 3;
    members[0] = (struct member){.id = 1};
    members[1] = (struct member){.id = 2, .takes_shards = true, .is_silent = true};
    members[2] = (struct member){.id = 3, .takes_shards = true};
    shards[0].owner = 2;
    plan_shards(&membership);
    ck_assert_uint_eq(targeted_at(3), 4);
    ck_assert_int_eq(shards[0].standby, 0);
    members[2].takes_shards = false;
    plan_shards(&membership);
    ck_assert_uint_eq(targeted_at(0), 4);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, shares_are_even_and_only_what_must_move_does, 0, 4);
    tcase_add_test(tests, routers_and_silent_nodes_get_nothing);
}
