# Each tests/<area>/test_<name>.c is one Check program. It links against what it uses of the
# product, of tests/support/ and of its area's other files.
#   make test                          everything
#   make check/core/test_order         one program
# Other files in mk/ add to TEST_PACKAGES, TEST_NEEDS (built first) and TEST_ARCHIVES (linked).

TEST_PACKAGES += check netcat-openbsd $(call package_unless,ld.gold,binutils-gold)
TEST_SOURCES := $(call sources,tests)
TEST_MAINS := $(foreach file,$(TEST_SOURCES),$(if $(filter test_%,$(notdir $(file))),$(file)))
# The longest start first, so that none of them is left to run alone at the end.
LONG_RUNS := $(addprefix check/,cluster/test_routing bench/test_runs chaos/test_chaos \
	http/test_connections net/test_unauthenticated cluster/test_subscribers ops/test_damage \
	sim/test_simulation http/test_dashboard languages/test_java daemon/test_disk)
TEST_RUNS := $(LONG_RUNS) $(filter-out $(LONG_RUNS),$(TEST_MAINS:tests/%.c=check/%))
SUPPORT_SOURCES := $(filter-out $(TEST_MAINS) tests/sim/% tests/support/preload/%,$(TEST_SOURCES))
TEST_ARCHIVES += $(SANITIZED)/daemon.a

.PHONY: test test-objects test-programs
test:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) -s $(JOBS) test-programs
	@rm -rf $(BUILD)/test-logs && mkdir $(BUILD)/test-logs
	@$(MAKE) -s -k -j4 --output-sync TEST_LOGS=$(BUILD)/test-logs $(TEST_RUNS); status=$$?; \
	awk 'FNR == 1 { programs++; failed += FILENAME ~ /failed$$/ } \
		/^[0-9]+%: Checks:/ { tests += $$3; bad += $$5 + $$7 } \
		END { printf "%d of %d tests passed; %d of %d programs failed\n", \
			tests - bad, tests, failed, programs }' $(BUILD)/test-logs/*; exit $$status

test-objects: $(SANITIZED)/daemon.a $(SANITIZED)/support.a $(call sanitized_objects,$(TEST_MAINS))
test-programs: $(TEST_NEEDS) $(patsubst %.c,$(SANITIZED)/%,$(TEST_MAINS))

check/%: $(SANITIZED)/tests/% $(SANITIZED)/delayqd
	DELAYQ_TEST_BUILD=$(abspath $(SANITIZED)) scripts/run-test $@ $<

$(SANITIZED)/daemon.a: $(call sanitized_objects,$(filter-out daemon/main.c,$(DAEMON_SOURCES)))
$(SANITIZED)/support.a: $(call sanitized_objects,$(SUPPORT_SOURCES))
$(SANITIZED)/daemon.a $(SANITIZED)/support.a:
	rm -f $@ && $(AR) qcs $@ $^

$(SANITIZED)/delayqd: | $(SANITIZED)/real_timers.so
%/real_timers.so: tests/support/preload/real_timers.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -shared -fPIC $< -o $@

$(SANITIZED)/tests/%: $(SANITIZED)/objects/tests/%.o $(SANITIZED)/support.a $(TEST_ARCHIVES)
	@mkdir -p $(@D)
	$(SANITIZED_LD) $^ $(shell pkg-config --libs check libssl) $(LINK) -o $@
