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

# GLib leaks its table of interned strings each time that the test outgrows it.
soak-chaos: $(CHAOS) $(BUILD)/delayqd $(BUILD)/real_timers.so
	ASAN_OPTIONS=detect_leaks=0 DELAYQ_TEST_BUILD=$(abspath $(BUILD)) DELAYQ_TEST_FAULTS=210 $(CHAOS)

$(UNFENCED)/writer.c: $(FENCED_SOURCE)
	@mkdir -p $(@D)
	sed 's/ AND s\.epoch = asked\.epoch//' $< >$@
	! cmp -s $< $@

$(UNFENCED)/delayqd: $(call objects,$(UNFENCED)/writer.c) $(BUILD)/delayqd
	$(CC) $(CFLAGS) $< $(call objects,$(filter-out $(FENCED_SOURCE),$(DAEMON_SOURCES))) $(LINK) -o $@

run_pauses = DELAYQ_TEST_BUILD=$(abspath $(1)) DELAYQ_TEST_FAULT='pause*' DELAYQ_TEST_FAULTS=$(2) $(CHAOS)

# A stale write must win a race. It is then lost, or wrecks the log so that the shard cannot load.
soak-unfenced: $(CHAOS) $(foreach dir,$(BUILD) $(UNFENCED),$(dir)/delayqd $(dir)/real_timers.so)
	$(call run_pauses,$(BUILD),12)
	for try in $$(seq 12); do \
		$(call run_pauses,$(UNFENCED),3) 2>&1 | grep -m 1 -A 2 -e '^lost: ' -e 'cannot copy batch' && exit 0; \
	done; echo 'the checker missed the lack of the epoch check' >&2; exit 1
