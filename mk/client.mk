# libdelayq and the delayq command.

PREFIX ?= /usr/local
NM ?= nm
OBJCOPY ?= objcopy
SONAME := libdelayq.so.0

LIBDELAYQ_SOURCES := $(call sources,client/lib) $(CLIENT_PROTOCOL_SOURCES)
CLI_SOURCES := $(call sources,client/cli client/connection client/load) $(LIBDELAYQ_SOURCES)
# Nothing else: each library is paid for at every start.
CLI_LINK = -pthread $(LDFLAGS) $(shell pkg-config --libs jansson) $(BASE64_LINK)
# glibc's base64. Its archive adds two functions, where the shared library would be one more to load.
BASE64_LINK := -l:libresolv.a
BUILD_PACKAGES += libjsmn-dev
$(SANITIZED)/tests/client/%: LINK += $(BASE64_LINK)
LIBDELAYQ_FILES := $(addprefix $(BUILD)/,libdelayq.a libdelayq.so delayq.pc)

all: $(BUILD)/delayq $(LIBDELAYQ_FILES)
TEST_NEEDS += $(SANITIZED)/delayq $(LIBDELAYQ_FILES)
check/client/test_packaging: | $(SANITIZED)/delayq $(LIBDELAYQ_FILES) $(SANITIZED)/bench/bench
TEST_ARCHIVES += $(SANITIZED)/client.a
TEST_PACKAGES += g++ zsh

$(BUILD)/delayq: $(call objects,$(CLI_SOURCES))
	$(CC) $(CFLAGS) $^ $(CLI_LINK) -o $@

$(SANITIZED)/delayq: $(call sanitized_objects,$(CLI_SOURCES))
	$(SANITIZED_LD) $^ $(CLI_LINK) -o $@

$(SANITIZED)/client.a: $(call sanitized_objects,$(filter-out %/main.c,$(CLI_SOURCES)))
	rm -f $@ && $(AR) qcs $@ $^

# The library is one object: what its delayq_ functions need, with every other name made local.
LIBDELAYQ_CFLAGS = $(CFLAGS) -fPIC -fno-semantic-interposition -ffunction-sections -fdata-sections
$(BUILD)/libdelayq/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(LIBDELAYQ_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/libdelayq/protocol.a: $(patsubst %.c,$(BUILD)/libdelayq/%.o,$(CLIENT_PROTOCOL_SOURCES))
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/libdelayq.o: $(patsubst %.c,$(BUILD)/libdelayq/%.o,$(call sources,client/lib)) \
		$(BUILD)/libdelayq/protocol.a
	$(CC) $(LIBDELAYQ_CFLAGS) -r $(if $(IS_CLANG),,-flinker-output=nolto-rel) -Wl,--gc-sections \
		$$($(NM) -gj --defined-only $(filter %.o,$^) | sed -n 's/^delayq_/-u &/p') $^ -o $@
	$(OBJCOPY) --wildcard --keep-global-symbol='delayq_*' $@

$(BUILD)/libdelayq.a: $(BUILD)/libdelayq.o
	rm -f $@ && $(AR) qcs $@ $^

# nodelete: the thread of an abandoned name look-up may outlive dlclose.
$(BUILD)/$(SONAME): $(BUILD)/libdelayq.o
	$(CC) -shared -Wl,-soname,$(SONAME),-z,defs,-z,nodelete $^ -pthread $(LDFLAGS) -o $@

$(BUILD)/libdelayq.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

$(BUILD)/delayq.pc: client/lib/delayq.pc.in Makefile
	@mkdir -p $(@D)
	sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' $< >$@

# The example includes <delayq.h>, as a user's program does.
$(BUILD)/lint/client/examples/%: CPPFLAGS += -Iclient
LINT_TARGETS += $(BUILD)/lint/client/completions/delayq.bash.shellcheck

# The benchmark measures the command, and the library as it is shipped.
bench-programs: $(BUILD)/delayq
$(BUILD)/bench/bench: $(BUILD)/libdelayq.a $(call objects,$(CLIENT_PROTOCOL_SOURCES))
$(SANITIZED)/bench/bench: $(call sanitized_objects,$(LIBDELAYQ_SOURCES))
