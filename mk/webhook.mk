# The webhook tests run Node receivers, which check signatures with the reference verifier.

TEST_PACKAGES += openssl $(if $(shell command -v node),,nodejs) $(if $(shell command -v npm),,npm)
WEBHOOK_VERIFIER := tests/webhook/node_modules/.package-lock.json
TEST_NEEDS += $(WEBHOOK_VERIFIER)

$(WEBHOOK_VERIFIER): tests/webhook/package-lock.json
	cd tests/webhook && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

$(patsubst tests/%.c,check/%,$(wildcard tests/webhook/test_*.c)): | $(WEBHOOK_VERIFIER) \
	$(SANITIZED)/delayqd $(SANITIZED)/delayq
check/history/test_history: | $(SANITIZED)/delayq $(WEBHOOK_VERIFIER)
