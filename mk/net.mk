TEST_PACKAGES += openssl

$(patsubst tests/%.c,check/%,$(wildcard tests/net/test_*.c)): | $(SANITIZED)/delayqd
check/net/test_reload: | tests/webhook/node_modules/.package-lock.json
