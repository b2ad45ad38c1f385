# Each tests/<area>/test_<name>.c is one Check program. It links against what it uses of the
# product, of tests/support/ and of its area's other files.
#   make test                          everything
#   make check/core/test_order         one program
# Other files in mk/ add to TEST_PACKAGES, TEST_NEEDS (built first) and TEST_ARCHIVES (linked).

TEST_PACKAGES += check netcat-openbsd
TEST_SOURCES := $(call sources,tests)
TEST_MAINS := $(foreach file,$(TEST_SOURCES),$(if $(filter test_%,$(notdir $(file))),$(file)))
TEST_RUNS := $(patsubst tests/%.c,check/%,$(TEST_MAINS))
TEST_ARCHIVES += $(SANITIZED)/daemon.a

.PHONY: test test-programs
test:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) -s $(JOBS) test-programs
	@rm -rf $(BUILD)/test-logs && mkdir $(BUILD)/test-logs
	@$(MAKE) -s -k -j4 --output-sync TEST_LOGS=$(BUILD)/test-logs $(TEST_RUNS); status=$$?; \
	awk 'FNR == 1 { programs++; failed += FILENAME ~ /failed$$/ } \
		/^[0-9]+%: Checks:/ { tests += $$3; bad += $$5 + $$7 } \
		END { printf "%d of %d tests passed; %d of %d programs failed\n", \
			tests - bad, tests, failed, programs }' $(BUILD)/test-logs/*; exit $$status

test-programs: $(TEST_NEEDS) $(patsubst %.c,$(SANITIZED)/%,$(TEST_MAINS))

check/%: $(SANITIZED)/tests/% $(SANITIZED)/delayqd
	DELAYQ_TEST_BUILD=$(abspath $(SANITIZED)) scripts/run-test $@ $<

$(SANITIZED)/daemon.a: $(call sanitized_objects,$(filter-out daemon/main.c,$(DAEMON_SOURCES)))
$(SANITIZED)/support.a: $(call sanitized_objects,$(filter-out $(TEST_MAINS) tests/sim/%,$(TEST_SOURCES)))
$(SANITIZED)/daemon.a $(SANITIZED)/support.a:
	rm -f $@ && $(AR) qcs $@ $^

$(SANITIZED)/tests/%: $(SANITIZED)/objects/tests/%.o $(SANITIZED)/support.a $(TEST_ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $^ $(shell pkg-config --libs check libssl) $(LINK) -o $@
