# make bench                                        every row; bench/README.md has the method
# make bench ONLY=put,cancel ARGS='--peers redis'   some of them; ARGS=--help lists the choices

BENCH_PACKAGES = redis-server beanstalkd nginx libnginx-mod-http-echo wrk postgresql util-linux \
	$(NODE_PACKAGES) $(call package_unless,npm,npm)
FLOOR_SOURCES := $(call sources,bench/floor)
BENCH_SOURCES := $(filter-out $(FLOOR_SOURCES) bench/slow_disk/%,$(call sources,bench client/load)) \
	protocol/buffer.c
NODE_PEERS := $(addprefix $(BUILD)/bench/,bullmq graphile)
NODE_PEER_FILES := $(addprefix $(BUILD)/,$(wildcard bench/*/*.js bench/*/package*.json))
BENCH_SCRIPTS := $(addprefix $(BUILD)/bench/,postgres with-postgres)

.PHONY: bench bench-programs
bench:
	@scripts/need-packages $(BUILD_PACKAGES) $(BENCH_PACKAGES) >&2
	@$(MAKE) -s $(JOBS) $(BUILD)/delayqd bench-programs >&2
	@$(BUILD)/bench/bench $(if $(ONLY),--only $(ONLY)) $(ARGS)

bench-programs: $(BUILD)/bench/bench $(BUILD)/bench/floor $(BENCH_SCRIPTS) $(NODE_PEER_FILES) \
	$(NODE_PEERS:%=%/node_modules/.package-lock.json)

$(BUILD)/bench/bench: $(call objects,$(BENCH_SOURCES))
$(BUILD)/bench/floor: $(call objects,$(FLOOR_SOURCES))
$(BUILD)/bench/bench $(BUILD)/bench/floor:
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $^ $(LINK) -o $@

$(BUILD)/bench/bench: | $(BUILD)/bench/slow_disk.so
$(BUILD)/bench/slow_disk.so: bench/slow_disk/preload.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -shared -fPIC $< -o $@

$(BENCH_SCRIPTS): $(BUILD)/bench/%: scripts/%
	install -D $< $@

$(NODE_PEER_FILES): $(BUILD)/%: %
	install -D -m 644 $< $@

$(BUILD)/bench/%/node_modules/.package-lock.json: $(BUILD)/bench/%/package.json \
	$(BUILD)/bench/%/package-lock.json
	cd $(<D) && npm ci --silent --ignore-scripts

TEST_PACKAGES += redis-server beanstalkd
TEST_NEEDS += $(SANITIZED)/bench/bench $(SANITIZED)/bench/floor
TEST_ARCHIVES += $(SANITIZED)/bench.a

$(SANITIZED)/bench.a: $(call sanitized_objects,$(filter-out bench/main.c,$(BENCH_SOURCES)))
	rm -f $@ && $(AR) qcs $@ $^

$(SANITIZED)/bench/bench: $(call sanitized_objects,$(BENCH_SOURCES))
$(SANITIZED)/bench/floor: $(call sanitized_objects,$(FLOOR_SOURCES))
$(SANITIZED)/bench/bench $(SANITIZED)/bench/floor:
	@mkdir -p $(@D)
	$(SANITIZED_LD) $^ $(LINK) -o $@

check/bench/test_runs: | $(SANITIZED)/bench/bench $(SANITIZED)/bench/floor $(SANITIZED)/delayqd
