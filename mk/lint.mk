# Each check of a file leaves a stamp, so checks run in parallel, and again only after a change.
#   make lint                          everything
#   make lint ONLY=daemon/core         the C files and scripts under these paths
#   make format [ONLY=...]             rewrite the C files in the project's style
# Other files in mk/ add to LINT_PACKAGES and LINT_TARGETS.

LINT_PACKAGES += clang-format clang-tidy shellcheck
STAMPS := $(BUILD)/lint

lint_find = $(sort $(patsubst ./%,%,$(shell find $(or $(ONLY),.) \
	\( -name .git -o -name node_modules -o -path './build' -o -path './$(BUILD)' \) -prune \
	-o -type f $(1))))
LINT_C_FILES = $(call lint_find,-name '*.[ch]' -print)
LINT_SCRIPTS = $(call lint_find,\( -perm -u+x -o -name '*.sh' \) \
	-exec awk '/^\#!.*[\/ ](ba|da)?sh$$/ { print FILENAME } { nextfile }' {} +)

# How many program states clang's analyzer may visit from one function; its default is 225000.
ANALYZER_NODES ?= 10000

LINT_TARGETS += lint-includes

.PHONY: lint lint-files lint-format lint-includes format
lint:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES)
	@$(MAKE) -s -k $(JOBS) --output-sync $(if $(ONLY),,$(LINT_TARGETS)) lint-files

lint-includes:
	scripts/check-includes

format:
	@scripts/need-packages clang-format
	@clang-format -i $(LINT_C_FILES)

# The tree is searched only when it is to be linted.
ifneq ($(filter lint-files,$(MAKECMDGOALS)),)
LINT_SOURCES := $(filter %.c,$(LINT_C_FILES))
$(foreach file,$(LINT_SOURCES),$(eval $(STAMPS)/$(dir $(file))tidy: $(STAMPS)/$(file).gcc))
lint-files: lint-format $(LINT_SCRIPTS:%=$(STAMPS)/%.shellcheck) \
	$(patsubst %,$(STAMPS)/%tidy,$(sort $(dir $(LINT_SOURCES))))
endif

# One process for all the files: starting clang-format costs more than a file does.
lint-format:
	clang-format --dry-run -Werror $(LINT_C_FILES) </dev/null

# Tests get the warnings, but not gcc's analyzer.
GCC_DEPTH = -fanalyzer -S -o /dev/null
$(STAMPS)/tests/%.gcc: GCC_DEPTH = -fsyntax-only
$(STAMPS)/%.gcc: % .clang-tidy Makefile mk/lint.mk
	@mkdir -p $(@D)
	gcc $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) -Werror -fdiagnostics-path-format=none $(GCC_DEPTH) \
		-MMD -MP -MF $(STAMPS)/$*.d -MT $@ $<
	@touch $@

# One process for each folder, which saves a fifth. It takes the files that gcc has checked anew.
tidy_sources = $(patsubst $(STAMPS)/%.gcc,%,$(filter %.gcc,$^))
$(STAMPS)/%/tidy:
	set --; for file in $(tidy_sources); do \
		[ $(STAMPS)/$$file.tidy -nt $(STAMPS)/$$file.gcc ] || set -- "$$@" $$file; done; \
	[ $$# = 0 ] || clang-tidy --quiet "$$@" -- $(LANGUAGE) $(CPPFLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
	@touch $(tidy_sources:%=$(STAMPS)/%.tidy)

$(STAMPS)/%.shellcheck: %
	@mkdir -p $(@D)
	shellcheck --external-sources $<
	@touch $@

# For CI, which runs the tests and the linters at once: two installs at a time would collide.
.PHONY: compiler-packages check-packages
compiler-packages:
	@scripts/need-packages $(BUILD_PACKAGES) check
check-packages:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES)
