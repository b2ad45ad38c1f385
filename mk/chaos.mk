#   make check/chaos/test_chaos        a cluster under load meets each basic kind of fault once
#   make soak-chaos                    210 faults, on the release build; about ten minutes
#   make soak-unfenced                 the checker must fail a daemon that lacks the epoch check

SOAK_TARGETS += soak-chaos soak-unfenced
TEST_PACKAGES += libfaketime
CHAOS := $(SANITIZED)/tests/chaos/test_chaos
FENCED_SOURCE := daemon/cluster/shards/writer.c
UNFENCED := $(BUILD)/unfenced

.PHONY: soak-chaos soak-unfenced
check/chaos/test_chaos: | $(SANITIZED)/delayqd

soak-chaos: $(CHAOS) $(BUILD)/delayqd
	DELAYQ_TEST_BUILD=$(abspath $(BUILD)) DELAYQ_TEST_FAULTS=210 $(CHAOS)

$(UNFENCED)/writer.c: $(FENCED_SOURCE)
	@mkdir -p $(@D)
	sed 's/ AND s\.epoch = asked\.epoch//' $< >$@
	! cmp -s $< $@

$(UNFENCED)/delayqd: $(call objects,$(UNFENCED)/writer.c) $(BUILD)/delayqd
	$(CC) $(CFLAGS) $< $(call objects,$(filter-out $(FENCED_SOURCE),$(DAEMON_SOURCES))) $(LINK) -o $@

run_pauses = DELAYQ_TEST_BUILD=$(abspath $(1)) DELAYQ_TEST_FAULTS=16 DELAYQ_TEST_FAULT='pause*' $(CHAOS)

soak-unfenced: $(CHAOS) $(BUILD)/delayqd $(UNFENCED)/delayqd
	$(call run_pauses,$(BUILD))
	! $(call run_pauses,$(UNFENCED)) >$(UNFENCED)/output 2>&1
	grep -m 1 -A 2 '^lost: ' $(UNFENCED)/output
