# delayq where people run it. Each needs root and takes minutes; docs/containers.md says what it shows.
#   make test-platforms                all of these
#   make test-image                    build the image, and run it
#   make test-manifests                the compose files and the Kubernetes manifests
#   make test-system/trixie-clang      build and smoke test on one of SYSTEMS
#   make test-libraries/oldest         webhooks and clusters with the oldest or newest libraries

SYSTEMS := bookworm-clang trixie-gcc trixie-clang bookworm-arm64
PLATFORM_CFLAGS ?= -O0 -flto=auto
PLATFORM_PACKAGES := debootstrap buildah podman $(call package_unless,runc,runc) iproute2 jq curl netcat-openbsd
LIBRARY_TESTS := $(addprefix $(SANITIZED)/tests/,$(addprefix webhook/test_,answers connections \
	fairness policy requests) $(addprefix cluster/test_,database tables takeover) http/test_probes)

PLATFORM_TARGETS := test-image test-manifests $(SYSTEMS:%=test-system/%) \
	test-libraries/oldest test-libraries/newest
$(PLATFORM_TARGETS): export PLATFORM_CFLAGS := $(PLATFORM_CFLAGS)

.PHONY: test-platforms test-image test-manifests platform-packages
test-platforms:
	@$(MAKE) -s -k -j1 $(PLATFORM_TARGETS) soak-pgbouncer

platform-packages:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(PLATFORM_PACKAGES)

test-image: platform-packages
	tests/platforms/image

test-manifests: platform-packages
	@$(MAKE) -s $(JOBS) $(SANITIZED)/delayqd
	tests/platforms/manifests $(SANITIZED)/delayqd

test-system/%: platform-packages
	@$(MAKE) -s $(JOBS) $(SANITIZED)/delayqd $(SANITIZED)/delayq
	BUILD_PACKAGES='$(BUILD_PACKAGES)' tests/platforms/system $* $(abspath $(SANITIZED))

test-libraries/%: platform-packages
	@$(MAKE) -s $(JOBS) $(LIBRARY_TESTS) $(SANITIZED)/delayq $(WEBHOOK_VERIFIER)
	tests/platforms/libraries $* $(LIBRARY_TESTS)
