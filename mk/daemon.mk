DAEMON_SOURCES := $(filter-out $(DAEMON_LEFT_OUT),$(call sources,daemon)) $(PROTOCOL_SOURCES)

all: $(BUILD)/delayqd
TEST_NEEDS += $(SANITIZED)/delayqd

$(BUILD)/delayqd: $(call objects,$(DAEMON_SOURCES))
	$(CC) $(CFLAGS) $^ $(LINK) -o $@

$(SANITIZED)/delayqd: $(call sanitized_objects,$(DAEMON_SOURCES))
	$(SANITIZED_LD) $^ $(LINK) -o $@
