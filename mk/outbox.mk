# delayq-outbox, which needs libpq.
#   make soak-outbox                   200 kills of relays, daemon and database under load; then
#                                      40 with a cluster in the daemon's place

OUTBOX_SOURCES := $(call sources,client/outbox client/connection) $(LIBDELAYQ_SOURCES) \
	daemon/cluster/database/conninfo.c
OUTBOX_LINK = -pthread $(LDFLAGS) $(shell pkg-config --libs libpq glib-2.0)

all: $(OUTBOX:%=$(BUILD)/%)
bench-programs: $(BUILD)/delayq-outbox
TEST_NEEDS += $(SANITIZED)/delayq-outbox

$(BUILD)/delayq-outbox: $(call objects,$(OUTBOX_SOURCES))
	$(CC) $(CFLAGS) $^ $(OUTBOX_LINK) -o $@

$(SANITIZED)/delayq-outbox: $(call sanitized_objects,$(OUTBOX_SOURCES))
	$(SANITIZED_LD) $^ $(OUTBOX_LINK) -o $@

$(eval $(call embed,client/outbox/tables.c,outbox_schema.inc,client/outbox/schema.sql))

check/outbox/test_outbox check/outbox/soak_kills: | $(SANITIZED)/delayq-outbox

SOAK_TARGETS += soak-outbox
.PHONY: soak-outbox
soak-outbox:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) pgbouncer
	@$(MAKE) -s $(JOBS) check/outbox/soak_kills
	DELAYQ_TEST_FAULTS=40 scripts/with-postgres $(MAKE) -s check/outbox/soak_kills
