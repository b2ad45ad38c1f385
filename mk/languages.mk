# The Java client, the examples in other languages, and the linters of Python and
# JavaScript. mk/lint.mk checks shell scripts.

# A tool that is on the PATH may have come from elsewhere than Debian, so it is left alone.
package_unless = $(if $(shell command -v $(1)),,$(2))
files_named = $(sort $(patsubst ./%,%,$(shell find . \( -name node_modules -o -name '.?*' \
	-o -path ./client/node -o -path ./build -o -path './$(BUILD)' \) -prune -o -type f -name '$(1)' -print)))

JAVA_PACKAGES := $(call package_unless,javac,default-jdk-headless)
NODE_PACKAGES := $(call package_unless,node,nodejs)
TEST_PACKAGES += $(JAVA_PACKAGES) $(NODE_PACKAGES) $(call package_unless,python3,python3)
LINT_PACKAGES += $(NODE_PACKAGES) $(call package_unless,npm,npm) \
	$(call package_unless,mypy,mypy) $(call package_unless,flake8,flake8)

JAVAC := javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC --release 17 -encoding UTF-8
JAVA_SOURCES := $(wildcard $(addprefix client/java/src/main/java/,*.java delayq/*.java))
JAVA_TEST_SOURCES := $(wildcard tests/languages/java/*.java bench/languages/*.java)
JAR := $(BUILD)/delayq.jar

.PHONY: java
java:
	@scripts/need-packages $(JAVA_PACKAGES)
	@$(MAKE) $(JAR)

$(JAR) $(SANITIZED)/delayq.jar: $(JAVA_SOURCES)
	rm -rf $(@D)/java
	$(JAVAC) $(JAVA_LINT) -g --module-version $(VERSION) -d $(@D)/java $^
	jar --create --file $@ -C $(@D)/java .

TEST_NEEDS += $(SANITIZED)/delayq.jar $(SANITIZED)/java-tests/Scenario.class

# javac is also Java's linter, so what the tests use is compiled once, with every warning an error.
$(SANITIZED)/delayq.jar: JAVA_LINT := -Xlint:all -Werror -Xdoclint:all/protected

$(SANITIZED)/java-tests/Scenario.class: $(SANITIZED)/delayq.jar $(JAVA_TEST_SOURCES)
	$(JAVAC) -Xlint:all -Werror -g -cp $< -d $(@D) $(JAVA_TEST_SOURCES)

check/languages/test_java: $(SANITIZED)/delayq.jar $(SANITIZED)/java-tests/Scenario.class
check/languages/test_java check/languages/test_examples: | $(SANITIZED)/delayqd

LANGUAGE_LINTS := lint-python lint-python-types lint-javascript lint-javascript-types lint-bash
LINT_TARGETS += $(LANGUAGE_LINTS)
.PHONY: $(LANGUAGE_LINTS)

lint-python:
	flake8 --max-line-length 100 $(call files_named,*.py)

# Reading pytest's own source, and writing a cache, would each take as long as the check.
lint-python-types:
	mypy --strict --enable-incomplete-feature=Unpack --no-error-summary --no-site-packages \
		--cache-dir /dev/null $(filter-out tests/%,$(call files_named,*.py))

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
