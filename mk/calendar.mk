# The calendar's tests compare it with cron-parser, from npm.
CRON_PARSER := tests/calendar/node_modules/.package-lock.json

TEST_PACKAGES += $(if $(shell command -v npm),,nodejs npm)
TEST_NEEDS += $(CRON_PARSER)
$(SANITIZED)/objects/tests/calendar/test_cron_parser.o: | $(CRON_PARSER)

$(CRON_PARSER): tests/calendar/package-lock.json
	cd tests/calendar && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

# Has six programs print times, and reads them.
.PHONY: printed-times
printed-times:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(call package_unless,go,golang-go)
	@$(MAKE) -s $(JOBS) check/times/soak_printed
