# The Java client, the examples in other languages, and the linters of Java, Python and
# JavaScript. mk/lint.mk checks shell scripts.

# A tool that is on the PATH may have come from elsewhere than Debian, so it is left alone.
package_unless = $(if $(shell command -v $(1)),,$(2))
files_named = $(sort $(patsubst ./%,%,$(shell find . \( -name node_modules -o -name '.?*' \
	-o -path ./client/node -o -path ./build -o -path './$(BUILD)' \) -prune -o -type f -name '$(1)' -print)))

JAVA_PACKAGES := $(call package_unless,javac,default-jdk-headless)
NODE_PACKAGES := $(call package_unless,node,nodejs)
TEST_PACKAGES += $(JAVA_PACKAGES) $(NODE_PACKAGES) $(call package_unless,python3,python3)
LINT_PACKAGES += $(JAVA_PACKAGES) $(NODE_PACKAGES) $(call package_unless,npm,npm) \
	$(call package_unless,mypy,mypy) $(call package_unless,flake8,flake8)

JAVAC := javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC --release 17 -encoding UTF-8
JAVA_SOURCES := $(wildcard $(addprefix client/java/src/main/java/,*.java delayq/*.java))
JAVA_TEST_SOURCES := $(wildcard tests/languages/java/*.java)
JAR := $(BUILD)/delayq.jar

.PHONY: java
java:
	@scripts/need-packages $(JAVA_PACKAGES)
	@$(MAKE) $(JAR)

$(JAR): $(JAVA_SOURCES)
	rm -rf $(BUILD)/java
	$(JAVAC) -g --module-version $(VERSION) -d $(BUILD)/java $^
	jar --create --file $@ -C $(BUILD)/java .

TEST_NEEDS += $(SANITIZED)/delayq.jar $(SANITIZED)/java-tests/Scenario.class

$(SANITIZED)/delayq.jar: $(JAR)
	install -D -m 644 $< $@

$(SANITIZED)/java-tests/Scenario.class: $(JAVA_TEST_SOURCES) $(JAR)
	$(JAVAC) -g -cp $(JAR) -d $(@D) $(JAVA_TEST_SOURCES)

check/languages/test_java: $(SANITIZED)/delayq.jar $(SANITIZED)/java-tests/Scenario.class
check/languages/test_java check/languages/test_examples: | $(SANITIZED)/delayqd

LANGUAGE_LINTS := lint-java lint-python lint-python-types lint-javascript \
	lint-javascript-types lint-bash
LINT_TARGETS += $(LANGUAGE_LINTS)
.PHONY: $(LANGUAGE_LINTS)

lint-java:
	$(JAVAC) -Xlint:all -Werror -Xdoclint:all/protected -d $(BUILD)/lint/java $(JAVA_SOURCES)
	$(JAVAC) -Xlint:all -Werror -cp $(BUILD)/lint/java -d $(BUILD)/lint/java-users \
		$(JAVA_TEST_SOURCES) $(wildcard bench/languages/*.java)

lint-python:
	flake8 --max-line-length 100 $(call files_named,*.py)

lint-python-types:
	mypy --strict --enable-incomplete-feature=Unpack --no-error-summary --cache-dir $(BUILD)/lint/mypy \
		$(filter-out tests/%,$(call files_named,*.py))

# Files that are sourced have no #! line, by which mk/lint.mk knows a script.
lint-bash:
	shellcheck --severity=warning $(call files_named,*.bash)

NODE_TOOLS := scripts/lint/node_modules

$(NODE_TOOLS)/.package-lock.json: scripts/lint/package.json scripts/lint/package-lock.json
	npm ci --prefix scripts/lint --ignore-scripts --no-audit --no-fund --loglevel=error

lint-javascript: $(NODE_TOOLS)/.package-lock.json
	$(NODE_TOOLS)/.bin/eslint --config scripts/lint/eslint.config.mjs --max-warnings 0 \
		$(call files_named,*.js) $(call files_named,*.[cm]js)

lint-javascript-types: $(NODE_TOOLS)/.package-lock.json
	$(NODE_TOOLS)/.bin/tsc --project scripts/lint
