# `make docs` rewrites the generated parts of docs/ from the tables in protocol/.

REFERENCE_SOURCES := docs/generate/protocol_reference.c $(CLIENT_PROTOCOL_SOURCES)

.PHONY: docs
docs: $(BUILD)/protocol-reference
	for page in commands protocol times; do \
		$< < docs/$$page.md > $(BUILD)/$$page.md && cp $(BUILD)/$$page.md docs/ || exit; done

$(BUILD)/protocol-reference: $(call objects,$(REFERENCE_SOURCES))
	$(CC) $(CFLAGS) $^ $(LINK) -o $@

$(SANITIZED)/protocol-reference: $(call sanitized_objects,$(REFERENCE_SOURCES))
	$(SANITIZED_LD) $^ $(LINK) -o $@

TEST_NEEDS += $(SANITIZED)/protocol-reference
check/protocol/test_replies: $(SANITIZED)/protocol-reference
