# make bench                                        every row; bench/README.md has the method
# make bench ONLY=put,cancel ARGS='--peers redis'   some of them; ARGS=--help lists the choices

BENCH_PACKAGES = redis-server beanstalkd nginx libnginx-mod-http-echo wrk \
	$(NODE_PACKAGES) $(call package_unless,npm,npm)
FLOOR_SOURCES := $(call sources,bench/floor)
BENCH_SOURCES := $(filter-out $(FLOOR_SOURCES),$(call sources,bench client/load)) protocol/buffer.c
BULLMQ_FILES := $(addprefix $(BUILD)/bench/bullmq/,package.json package-lock.json worker.js queue.js)

.PHONY: bench bench-programs
bench:
	@scripts/need-packages $(BUILD_PACKAGES) $(BENCH_PACKAGES) >&2
	@$(MAKE) -s $(JOBS) $(BUILD)/delayqd bench-programs >&2
	@$(BUILD)/bench/bench $(if $(ONLY),--only $(ONLY)) $(ARGS)

bench-programs: $(BUILD)/bench/bench $(BUILD)/bench/floor $(BULLMQ_FILES) \
	$(BUILD)/bench/bullmq/node_modules/.package-lock.json

$(BUILD)/bench/bench: $(call objects,$(BENCH_SOURCES))
$(BUILD)/bench/floor: $(call objects,$(FLOOR_SOURCES))
$(BUILD)/bench/bench $(BUILD)/bench/floor:
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $^ $(LINK) -o $@

$(BULLMQ_FILES): $(BUILD)/%: %
	install -D -m 644 $< $@

$(BUILD)/bench/bullmq/node_modules/.package-lock.json: $(filter %.json,$(BULLMQ_FILES))
	cd $(BUILD)/bench/bullmq && npm ci --silent --ignore-scripts

TEST_PACKAGES += redis-server beanstalkd
TEST_NEEDS += $(SANITIZED)/bench/bench $(SANITIZED)/bench/floor
TEST_ARCHIVES += $(SANITIZED)/bench.a

$(SANITIZED)/bench.a: $(call sanitized_objects,$(filter-out bench/main.c,$(BENCH_SOURCES)))
	rm -f $@ && $(AR) qcs $@ $^

$(SANITIZED)/bench/bench: $(call sanitized_objects,$(BENCH_SOURCES))
$(SANITIZED)/bench/floor: $(call sanitized_objects,$(FLOOR_SOURCES))
$(SANITIZED)/bench/bench $(SANITIZED)/bench/floor:
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $^ $(LINK) -o $@

check/bench/test_runs: | $(SANITIZED)/bench/bench $(SANITIZED)/bench/floor $(SANITIZED)/delayqd
