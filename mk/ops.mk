TEST_PACKAGES += strace

$(patsubst tests/%.c,check/%,$(wildcard tests/ops/test_*.c)): | $(SANITIZED)/delayqd
