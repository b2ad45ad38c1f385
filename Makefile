# `make` builds into build/. `make run`, `make test`, `make lint` and `make bench` first install
# the Debian packages that they lack. Each part of the project has its rules in mk/.

VERSION := 0.1.0
BUILD ?= build
# Tests use a second build of everything, under ASan and UBSan.
SANITIZED := $(BUILD)/sanitized

IS_CLANG := $(findstring clang,$(CC))
CFLAGS ?= -O3 -g -flto=auto
# Copying a small struct as one vector has to wait for the stores of its fields: a fifth of a PUT.
TUNING := -fno-tree-slp-vectorize
# A job passes through a hundred small functions. Fewer and more direct calls save a tenth.
GCC_INLINING := max-inline-insns-auto=100 max-inline-insns-single=200 inline-unit-growth=100
TUNING += -fno-plt $(if $(IS_CLANG),,$(GCC_INLINING:%=--param=%))
SANITIZE := -Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# gold takes a quarter of the time, and a program at a fixed address starts sooner.
SANITIZED_LD = $(CC) $(SANITIZE) -fuse-ld=gold -no-pie
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wvla
# Under these names clang also warns of each enum that is used as an int, and of short table rows.
WARNINGS += $(if $(IS_CLANG),-Wno-conversion -Wno-missing-field-initializers)
# Clusters need libpq; `make POSTGRES_LIBRARY=` builds without it.
POSTGRES_LIBRARY ?= $(shell pkg-config --exists libpq 2>/dev/null && echo libpq)
LIBRARIES := libevent_core jansson libsodium libxxhash libcurl libssl libcrypto glib-2.0 \
	libsystemd $(POSTGRES_LIBRARY)
LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null))
LANGUAGE := -std=c17 -D_GNU_SOURCE -DDELAYQ_VERSION='"$(VERSION)"' -I. -pthread $(LIBRARY_CFLAGS)
LINK = -pthread -Wl,--as-needed $(LDFLAGS) $(shell pkg-config --libs $(LIBRARIES)) -lm

BUILD_PACKAGES := gcc libc6-dev pkg-config libevent-dev libjansson-dev libsodium-dev \
	libxxhash-dev libcurl4-openssl-dev libssl-dev libglib2.0-dev libsystemd-dev \
	libhttp-parser-dev libpq-dev tzdata ca-certificates
JOBS := -j$(shell nproc)

# An image is built without the folders of tests and benchmarks.
sources = $(if $(wildcard $(1)),$(sort \
	$(shell find $(wildcard $(1)) -name '*.c' -not -path '*/node_modules/*')))
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
sanitized_objects = $(patsubst %.c,$(SANITIZED)/objects/%.o,$(1))

# For $(eval): the C file $(1) includes $(2), which is generated from $(3). Unless that has a rule
# of its own, it is $(3) as a C string.
c_string_of = od -An -v -tx1 -w256 $(1) | sed 's/ /\\x/g; s/.*/"&"/'
users_of = $(call objects,$(1)) $(call sanitized_objects,$(1)) \
	$(BUILD)/lint/$(1).gcc $(BUILD)/lint/$(dir $(1))tidy
define embed
$(call users_of,$(1)): $(BUILD)/generated/$(2)
$(call users_of,$(1)): LANGUAGE += -I$(BUILD)/generated
$(BUILD)/generated/$(2): $(3)
endef

MAKEFLAGS += --no-print-directory --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all run clean
all: $(BUILD)/libraries-found

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(TUNING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(SANITIZED)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

$(BUILD)/generated/%.inc:
	@mkdir -p $(@D)
	$(call c_string_of,$^) >$@

PROTOCOL_SOURCES := $(call sources,protocol)
# Only the daemon writes results, and so needs the libraries that these two use.
CLIENT_PROTOCOL_SOURCES := $(filter-out protocol/result.c protocol/json.c,$(PROTOCOL_SOURCES))
include $(sort $(wildcard mk/*.mk))

run:
	@scripts/need-packages $(BUILD_PACKAGES)
	@$(MAKE) -s $(JOBS) all
	@echo "The dashboard and the JSON API will be at http://127.0.0.1:7734/"
	$(BUILD)/delayqd --http 127.0.0.1:7734

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' -not -path '*/node_modules/*' 2>/dev/null)
