TEST_PACKAGES += strace systemd scdoc groff-base
SANITIZED_PAGES := $(MAN_PAGES:$(BUILD)/%=$(SANITIZED)/%)
TEST_NEEDS += $(SANITIZED_PAGES)

$(patsubst tests/%.c,check/%,$(wildcard tests/ops/test_*.c)): | $(SANITIZED)/delayqd
check/ops/test_units: | $(SANITIZED_PAGES) $(LIBDELAYQ_FILES)
check/ops/test_stored: | $(SANITIZED)/delayq

# Takes some minutes, and root.
.PHONY: test-package
test-package: deb
	@scripts/need-packages $(TEST_PACKAGES) git lintian debootstrap systemd-container
	@$(MAKE) -s $(JOBS) $(SANITIZED)/tests/docs/test_conversations
	tests/ops/package/run $(BUILD)/deb $(SANITIZED)/tests/docs/test_conversations
