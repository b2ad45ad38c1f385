# After a change to daemon/options/table.c: rewrite conf/delayqd.conf, and the tables in
# docs/configuration.md.
.PHONY: options-docs
options-docs: $(SANITIZED)/tests/options/test_reference
	DELAYQ_TEST_REWRITE=1 $<
