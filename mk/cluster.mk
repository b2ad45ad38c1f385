#   make cluster                       PostgreSQL and three nodes on loopback, until Ctrl-C
#   make soak-cluster                  the daemon's own tests, through a node that owns nothing

CLUSTER_STAND_IN := daemon/cluster/absent.c
DAEMON_LEFT_OUT += $(if $(POSTGRES_LIBRARY),$(CLUSTER_STAND_IN),\
	$(filter-out $(CLUSTER_STAND_IN),$(call sources,daemon/cluster)))

POSTGRES_PACKAGES := postgresql util-linux
TEST_PACKAGES += $(POSTGRES_PACKAGES)

.PHONY: cluster soak-cluster
cluster:
	@scripts/need-packages $(BUILD_PACKAGES) $(POSTGRES_PACKAGES)
	@$(MAKE) -s $(JOBS) all
	@scripts/try-cluster $(BUILD)

$(patsubst tests/%.c,check/%,$(wildcard tests/cluster/test_*.c)): | $(SANITIZED)/delayqd
