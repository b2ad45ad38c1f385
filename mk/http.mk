# The HTTP port, and the dashboard that is built into the daemon.

# http-parser has no pkg-config file.
LINK += -lhttp_parser

# Folders are listed too, since removing a file changes only its folder.
PAGE := daemon/dashboard/page
$(eval $(call embed,daemon/dashboard/files.c,dashboard_files.inc,$(shell find $(PAGE))))
$(BUILD)/generated/dashboard_files.inc:
	@mkdir -p $(@D)
	for file in $(sort $(shell find $(PAGE) -type f -name '[a-z]*[a-z]')); do \
		echo "PAGE_FILE(\"$${file#$(PAGE)}\", $${file##*.},"; \
		$(call c_string_of,$$file); \
		echo ")"; \
	done >$@

# The part of the API's description that no table gives.
$(eval $(call embed,daemon/api/openapi.c,openapi_base.inc,daemon/api/openapi_base.json))

# The tests check /metrics and conf/alerts.yml with promtool, and the dashboard in Chromium.
# promtool is unpacked from Debian's package, since installing that would start a server.
PROMTOOL := $(SANITIZED)/promtool
PLAYWRIGHT := tests/http/node_modules/.package-lock.json

TEST_PACKAGES += curl jq openssl $(call package_unless,chromium,chromium)
TEST_NEEDS += $(PROMTOOL) $(PLAYWRIGHT)

$(PROMTOOL):
	@mkdir -p $(@D)
	tests/http/get-promtool $@

$(PLAYWRIGHT): tests/http/package-lock.json
	cd tests/http && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

$(patsubst tests/%.c,check/%,$(wildcard tests/http/test_*.c)): | $(SANITIZED)/delayqd
check/http/test_manual: | tests/webhook/node_modules/.package-lock.json
check/http/test_metrics: | $(PROMTOOL)
check/http/test_dashboard check/http/test_openapi: | $(PLAYWRIGHT)

# make test-openapi lints the description and runs a client that is generated from it. Its tools
# are a large download, so it is not part of make test.
OPENAPI_TOOLS := tests/openapi/node_modules/.package-lock.json

$(OPENAPI_TOOLS): tests/openapi/package-lock.json
	cd tests/openapi && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

.PHONY: test-openapi
test-openapi:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) -s $(JOBS) check/openapi/generated_client
check/openapi/generated_client: | $(OPENAPI_TOOLS) $(PLAYWRIGHT)

BENCH_PACKAGES += openssl

# make test-dashboard takes the page through incidents, Firefox, a proxy, a cluster and axe-core.
# That needs some minutes, so make test has only a short pass.
AXE := tests/dashboard/node_modules/.package-lock.json

$(AXE): tests/dashboard/package-lock.json
	cd tests/dashboard && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

.PHONY: test-dashboard bench-dashboard screenshot
test-dashboard:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) firefox-esr nginx
	@$(MAKE) -s $(JOBS) $(SANITIZED)/delayqd $(PLAYWRIGHT) $(AXE)
	DELAYQD=$(SANITIZED)/delayqd scripts/with-postgres \
		node --test --test-concurrency=1 --test-reporter=spec tests/dashboard/*.test.js

bench-dashboard: $(BUILD)/delayqd $(PLAYWRIGHT)
	node tests/dashboard/scale.js $<

screenshot: $(BUILD)/delayqd $(PLAYWRIGHT)
	@scripts/need-packages fonts-inter
	node tests/dashboard/screenshot.js $< docs/images
