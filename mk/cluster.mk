#   make cluster                       PostgreSQL and three nodes on loopback, until Ctrl-C
#   make soak-cluster                  the daemon's own tests, through a node that owns nothing
#   make soak-pgbouncer                the same, with PgBouncer and TLS before the database
#   make soak-database                 a promotion, PgBouncer with TLS, and the log's size under churn
#   make soak-upgrades                 20 restarts and 20 handovers under load: no job runs twice

CLUSTER_STAND_IN := daemon/cluster/absent.c
DAEMON_LEFT_OUT += $(if $(POSTGRES_LIBRARY),$(CLUSTER_STAND_IN),\
	$(filter-out $(CLUSTER_STAND_IN),$(call sources,daemon/cluster)))

POSTGRES_PACKAGES := postgresql util-linux
TEST_PACKAGES += $(POSTGRES_PACKAGES) openssl

SOAK_TARGETS += soak-database soak-upgrades

.PHONY: cluster soak-cluster soak-pgbouncer soak-database soak-upgrades
cluster:
	@scripts/need-packages $(BUILD_PACKAGES) $(POSTGRES_PACKAGES)
	@$(MAKE) -s $(JOBS) all
	@scripts/with-postgres scripts/try-cluster $(BUILD) $(or $(CLUSTER_PORT),7733)

# The daemon's own tests, unchanged, through a router: see tests/support/delayqd.h. The others are
# about the local disk, the local clock or the one process.
ROUTED_TESTS := first_uses jobs delivery listing settings steering groups update serials receipts repeats connections crashes
ROUTED_TESTS_SHORT := delivery groups receipts

routed_programs = $(1:%=$(SANITIZED)/tests/daemon/test_%)
run_routed = DELAYQ_TEST_BUILD=$(abspath $(SANITIZED)) scripts/run-test $@ scripts/with-postgres \
	$(2) sh -c 'status=0; for program; do $$program || status=1; done; exit $$status' - \
	$(call routed_programs,$(1))

routed/%: $(SANITIZED)/delayqd $(call routed_programs,%)
	$(call run_routed,$*)

# Fifty crashes of a cluster take over a minute.
soak-cluster soak-pgbouncer: export CK_TIMEOUT_MULTIPLIER ?= 5
soak-cluster: $(SANITIZED)/delayqd $(call routed_programs,$(ROUTED_TESTS))
	$(call run_routed,$(ROUTED_TESTS))

soak-pgbouncer: $(SANITIZED)/delayqd $(call routed_programs,$(ROUTED_TESTS))
	@scripts/need-packages pgbouncer
	$(call run_routed,$(ROUTED_TESTS),scripts/with-pgbouncer)

soak-database:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) pgbouncer
	@$(MAKE) -s $(JOBS) check/cluster/soak_database

soak-upgrades:
	DELAYQ_TEST_ROUNDS=20 CK_TIMEOUT_MULTIPLIER=10 $(MAKE) -s check/cluster/test_upgrades

check/cluster/test_routing: | $(ROUTED_TESTS_SHORT:%=routed/%)
check/cluster/test_takeover: | tests/webhook/node_modules/.package-lock.json
check/cluster/test_moving check/cluster/test_tables check/cluster/test_upgrades: | $(SANITIZED)/delayq
