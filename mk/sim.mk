# The simulator (docs/guarantees.md).
#   make simulate [SEED=1] [SEEDS=1]   replay a seed, with its trace
#   make soak [SOAK_SEEDS=N]           all the long runs; other files in mk/ add to SOAK_TARGETS
#   make planted-faults [FAULTS=...]   expect a failure from each patch in tests/sim/planted/
#   make sim-coverage [SOAK_SEEDS=N]   the share of branches that the simulator takes

SIM := $(BUILD)/sim
SIM_TESTS := $(basename $(notdir $(wildcard tests/sim/test_*.c)))
SIM_SOURCES := $(filter-out tests/sim/test_%,$(call sources,tests/sim)) \
	tests/support/dice.c tests/support/suite.c $(PROTOCOL_SOURCES) \
	$(filter-out %/local.c %/workers.c,$(call sources,daemon/core daemon/journal daemon/folder \
		daemon/history daemon/engine daemon/calendar daemon/session)) daemon/access/gate.c daemon/access/grant.c \
	daemon/machine/slices.c
# Each function of the C library that the fake kernel defines with WRAP takes the real one's place.
SIM_LINK = $$(sed -nE 's/^WRAP\([^,]*, (\w+).*/-Wl,--wrap=\1/p' tests/sim/fakes/kernel.c) \
	$(shell pkg-config --libs check) $(LINK)

$(SIM_TESTS:%=$(SANITIZED)/tests/sim/%): $(SANITIZED)/%: $(SANITIZED)/objects/%.o \
		$(call sanitized_objects,$(SIM_SOURCES))
	@mkdir -p $(@D)
	$(SANITIZED_LD) $^ $(SIM_LINK) -o $@

# Optimised, but not at link time, which would go round the wrappers.
SIM_CFLAGS ?= -O2 -g
$(SIM)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(SIM_CFLAGS) -MMD -MP -c $< -o $@

$(SIM)/test_%: $(SIM)/objects/tests/sim/test_%.o $(SIM_SOURCES:%.c=$(SIM)/objects/%.o)
	$(CC) $(SIM_CFLAGS) $^ $(SIM_LINK) -o $@

SEED ?= 1
SEEDS ?= 1
SOAK_SEEDS ?= 50000
SOAK_TARGETS += soak-sim planted-faults
FAULTS ?= $(wildcard tests/sim/planted/*.patch)

.PHONY: simulate soak soak-sim planted-faults sim-coverage
simulate: $(SANITIZED)/tests/sim/test_simulation
	@CK_FORK=no DELAYQ_SIM_SEED=$(SEED) DELAYQ_SIM_SEEDS=$(SEEDS) DELAYQ_SIM_TRACE=1 $<

soak:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) -s $(SOAK_TARGETS)

soak-sim: $(SIM)/test_simulation $(SIM)/test_cases
	CK_FORK=no DELAYQ_SIM_SEED=$(SEED) DELAYQ_SIM_SEEDS=$(SOAK_SEEDS) $<
	DELAYQ_SIM_ROUNDS=10000 CK_FORK=no $(SIM)/test_cases

planted-faults:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) patch
	+@tests/sim/plant $(SIM)/planted $(FAULTS)

COVERED := $(BUILD)/covered/sim
sim-coverage: SOAK_SEEDS = 1000
sim-coverage:
	@$(MAKE) -s BUILD=$(BUILD)/covered SIM_CFLAGS='-O0 --coverage' $(SIM_TESTS:%=$(COVERED)/%)
	@find $(COVERED) -name '*.gcda' -delete
	@for test in $(SIM_TESTS); do \
		CK_FORK=no DELAYQ_SIM_SEEDS=$(SOAK_SEEDS) $(COVERED)/$$test || exit; done
	@for part in core journal engine session; do \
		gcov -b -c -t $$(find $(COVERED)/objects/daemon/$$part -name '*.o') | \
		awk -v part=$$part '/^branch/ { all++; taken += $$3 == "taken" && $$4 > 0 } \
			END { printf "%s: %d of %d branches, %.1f%%\n", part, taken, all, 100 * taken / all }'; \
	done
