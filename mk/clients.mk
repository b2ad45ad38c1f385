# The clients for Python, Node.js and Go, and the scenarios that all clients share.
#   make docs                          also rewrites what the clients take from protocol/
#   make soak-clients                  every client, in a cluster that loses a node
#   make test-install                  each package, installed as a user would

CLIENT_TABLES := client/python/delayq/options.py client/node/src/options.ts client/go/options.go \
	client/java/src/main/java/delayq/Option.java
TABLE_PRINTER := $(SANITIZED)/client-tables

$(TABLE_PRINTER): $(call sanitized_objects,$(call sources,client/generate) $(CLIENT_PROTOCOL_SOURCES))
	$(SANITIZED_LD) $^ $(LINK) -o $@

.PHONY: client-tables soak-clients
docs: client-tables
client-tables: $(TABLE_PRINTER)
	set -e; for file in $(CLIENT_TABLES); do $< $$file >$(BUILD)/table; \
		cmp -s $(BUILD)/table $$file || cp $(BUILD)/table $$file; done

# A driver is a small program on one client, which the scenarios steer through its stdin.
C_DRIVER := $(SANITIZED)/c-driver
NODE_CLIENT := client/node/dist/index.js
DRIVERS := $(C_DRIVER) $(NODE_CLIENT) $(SANITIZED)/go-driver $(SANITIZED)/delayq.jar \
	$(SANITIZED)/java-tests/Scenario.class
GO_PACKAGES = $(call package_unless,go,golang-go)
GO_SOURCES := $(wildcard client/go/*.go client/go/*/*.go)
GO := CGO_ENABLED=0 GOFLAGS=-buildvcs=false go

# Its entry has another name, since all of tests/ is linked into each test program.
$(C_DRIVER): $(call sanitized_objects,tests/languages/c/driver.c $(LIBDELAYQ_SOURCES))
	$(SANITIZED_LD) $^ -Wl,--defsym=main=c_driver_main $(LINK) -o $@

client/node/node_modules/.package-lock.json: client/node/package-lock.json
	cd client/node && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

# This is also its type check.
$(NODE_CLIENT): $(wildcard client/node/src/*.ts) client/node/node_modules/.package-lock.json
	cd client/node && npm run --silent prepare
	@touch $@

$(SANITIZED)/go-driver: $(GO_SOURCES) tests/languages/go/driver.go
	cd tests/languages/go && $(GO) build -o $(abspath $@) .

$(SANITIZED)/go-tests: $(GO_SOURCES) | $(SANITIZED)/go-driver
	cd client/go && $(GO) test -vet=off -c -o $(abspath $@)

TEST_PACKAGES += $(GO_PACKAGES) python3-pytest
TEST_NEEDS += $(DRIVERS) $(TABLE_PRINTER) $(SANITIZED)/go-tests
check/languages/test_packages: | $(DRIVERS) $(TABLE_PRINTER) $(SANITIZED)/go-tests
check/languages/test_scenarios check/languages/soak_cluster: | $(DRIVERS)

SOAK_TARGETS += soak-clients test-install
soak-clients:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) -s $(JOBS) check/languages/soak_cluster

.PHONY: test-install
test-install:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) git python3-venv python3-pip python3-wheel \
		maven maven-debian-helper libmaven-install-plugin-java
	@$(MAKE) -s $(JOBS) $(BUILD)/delayqd
	tests/languages/install $(abspath $(BUILD))

# The scripts that move jobs here, beside the packages that they use.
MIGRATION := $(patsubst client/%,$(SANITIZED)/%,$(wildcard client/migrate/*))
BULLMQ := $(BUILD)/bench/bullmq/node_modules

$(MIGRATION): $(SANITIZED)/%: client/% | $(BULLMQ)/.package-lock.json
	install -D $< $@
	ln -sfn $(abspath $(BULLMQ)) $(@D)/node_modules

TEST_NEEDS += $(MIGRATION)
check/languages/test_migration: | $(MIGRATION) $(SANITIZED)/delayq

# The benchmark's programs, each beside the client that it imports.
RATES := $(BUILD)/bench/languages
BENCH_PACKAGES += $(GO_PACKAGES) $(JAVA_PACKAGES) $(call package_unless,python3,python3)
.PHONY: bench-languages
bench-programs: bench-languages
bench-languages: $(NODE_CLIENT) $(BUILD)/delayq.jar
	mkdir -p $(RATES)/node_modules
	cp bench/languages/*.* $(BUILD)/delayq.jar $(RATES)
	ln -sfn $(abspath client/python/delayq) $(RATES)/delayq
	ln -sfn $(abspath client/node) $(RATES)/node_modules/delayq
	cd bench/languages/go && $(GO) build -o $(abspath $(RATES))/rates .

LINT_TARGETS += lint-typescript lint-go
.PHONY: lint-typescript lint-go

lint-typescript: scripts/lint/node_modules/.package-lock.json
	cd client/node && ../../$(<D)/.bin/prettier --log-level warn --check . && \
		../../$(<D)/.bin/oxlint --deny-warnings --format unix src test

lint-go:
	! gofmt -l client/go tests/languages/go bench/languages | grep .
	set -e; for module in client/go bench/languages/go; do (cd $$module && $(GO) vet ./...); done
