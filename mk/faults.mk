# The real daemon under faults and overload. `make soak` runs the long forms, or name one of them.

FAULT_SOAKS := soak-kills soak-crowd soak-endurance soak-threads
SOAK_TARGETS += $(FAULT_SOAKS)
.PHONY: $(FAULT_SOAKS)

# Memory is measured on the release build.
TEST_NEEDS += $(BUILD)/delayqd
$(patsubst tests/%.c,check/%,$(wildcard tests/faults/test_*.c tests/faults/soak_*.c)): | \
	$(BUILD)/delayqd $(SANITIZED)/delayqd tests/webhook/node_modules/.package-lock.json

soak-kills:
	DELAYQ_TEST_KILLS=1000 $(MAKE) -s check/faults/test_kills

soak-crowd:
	DELAYQ_TEST_IDLE=10000 DELAYQ_TEST_SECONDS=20 $(MAKE) -s check/faults/test_crowd

soak-endurance: check/faults/soak_endurance

# The daemon alone is built with ThreadSanitizer, and these tests are pointed at it.
THREADED := $(BUILD)/threaded
GLIB_HANDOVERS := $(addprefix g_async_queue_,push pop)
THREAD_TESTS := $(addprefix $(SANITIZED)/tests/,faults/soak_threads net/test_reload net/test_tls)
soak-threads: $(THREAD_TESTS) tests/webhook/node_modules/.package-lock.json
	$(MAKE) -s $(JOBS) BUILD=$(THREADED) SANITIZE='-O1 -g -fsanitize=thread' \
		LDFLAGS='tests/faults/glib_order.c $(LIBRARY_CFLAGS) $(GLIB_HANDOVERS:%=-Wl,--wrap=%)' \
		$(THREADED)/sanitized/delayqd
	set -e; for test in $(THREAD_TESTS); do \
		DELAYQ_TEST_BUILD=$(abspath $(THREADED))/sanitized $$test; done
