# make fuzz                              each target in tests/fuzz/, for ten minutes
# make fuzz/cron FUZZ_SECONDS=30         one of them
# A finding is saved in build/fuzz/. Once it is fixed, its input goes into tests/fuzz/seeds/.

FUZZ := $(BUILD)/fuzz
FUZZ_SECONDS ?= 600
FUZZ_TARGETS := $(notdir $(wildcard tests/fuzz/seeds/*))
FUZZ_SOURCES := $(filter-out tests/fuzz/test_%,$(call sources,tests/fuzz)) $(PROTOCOL_SOURCES) \
	$(filter-out %/openapi.c,$(call sources,daemon/api)) \
	$(call sources,client/lib $(addprefix daemon/,access calendar core engine history journal session)) \
	daemon/machine/slices.c
FUZZ_PROGRAMS := $(FUZZ_TARGETS:%=$(FUZZ)/%)
# Only a line of commands has a limit that a long input can reach.
FUZZ_INPUT_BYTES := 512
fuzz/commands: FUZZ_INPUT_BYTES := 9000

.PHONY: fuzz
fuzz: $(FUZZ_TARGETS:%=fuzz/%)

fuzz/%:
	@scripts/need-packages $(BUILD_PACKAGES) clang libclang-rt-dev
	@$(MAKE) -s $(JOBS) $(FUZZ)/$*
	@mkdir -p $(FUZZ)/corpus/$*
	$(FUZZ)/$* -max_total_time=$(FUZZ_SECONDS) -max_len=$(FUZZ_INPUT_BYTES) -timeout=20 \
		-artifact_prefix=$(FUZZ)/$*- $(FUZZ)/corpus/$* tests/fuzz/seeds/$*

$(FUZZ)/objects/%.o: %.c
	@mkdir -p $(@D)
	clang $(LANGUAGE) $(CPPFLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(FUZZ)/all.a: $(FUZZ_SOURCES:%.c=$(FUZZ)/objects/%.o)
	rm -f $@ && $(AR) qcs $@ $^

$(FUZZ_PROGRAMS): $(FUZZ)/%: $(FUZZ)/all.a
	clang $(SANITIZE) -fsanitize=fuzzer -Wl,-u,fuzz_$*,--defsym=LLVMFuzzerTestOneInput=fuzz_$* \
		$< $(LINK) -o $@
