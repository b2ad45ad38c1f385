#   make install [PREFIX=/usr/local] [DESTDIR=]    and `make uninstall`, with the same two
#   make deb                                       Debian packages, in build/deb

PREFIX ?= /usr/local
IS_SYSTEM_WIDE = $(filter /usr /usr/local,$(PREFIX))
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions
CONFDIR ?= $(if $(IS_SYSTEM_WIDE),,$(PREFIX))/etc/delayq
STATEDIR = $(if $(IS_SYSTEM_WIDE),,$(PREFIX))/var/lib/delayq

# The relay is built only with libpq.
OUTBOX := $(if $(POSTGRES_LIBRARY),delayq-outbox)
MAN_PAGES := $(addprefix $(BUILD)/man/,delayq.1 delayqd.8 $(OUTBOX:=.8))
UNITS := delayqd.service delayqd.socket delayq-work@.service $(OUTBOX:=.service)

# Each is `source:destination`.
INSTALLED_PROGRAMS = $(foreach name,delayqd delayq $(OUTBOX),$(BUILD)/$(name):$(BINDIR)/$(name))
INSTALLED_FILES = \
	$(BUILD)/$(SONAME):$(LIBDIR)/$(SONAME) \
	$(BUILD)/libdelayq.a:$(LIBDIR)/libdelayq.a \
	client/delayq.h:$(PREFIX)/include/delayq.h \
	$(foreach page,$(MAN_PAGES),$(page):$(DATADIR)/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page))) \
	client/completions/delayq.bash:$(DATADIR)/bash-completion/completions/delayq \
	client/completions/_delayq:$(ZSHDIR)/_delayq \
	systemd/sysusers.conf:$(PREFIX)/lib/sysusers.d/delayq.conf \
	conf/alerts.yml:$(DATADIR)/doc/delayq/examples/alerts.yml \
	$(foreach page,$(wildcard README.md docs/*.md docs/images/*),$(page):$(DATADIR)/doc/delayq/$(page))
# These get the real paths written into them.
INSTALLED_TEMPLATES = \
	$(foreach unit,$(UNITS),systemd/$(unit):$(UNITDIR)/$(unit)) \
	systemd/tmpfiles.conf:$(PREFIX)/lib/tmpfiles.d/delayq.conf \
	client/lib/delayq.pc.in:$(LIBDIR)/pkgconfig/delayq.pc
FILL_IN = sed -e 's|/usr/bin/|$(BINDIR)/|; s|/etc/delayq|$(CONFDIR)|g' \
	-e 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|; s|^\#data =.*|data = $(STATEDIR)|' \
	-e 's|^libdir=.*|libdir=$(patsubst $(PREFIX)/%,$${prefix}/%,$(LIBDIR))|'
CONFIG = "$(DESTDIR)$(CONFDIR)/delayqd.conf"

# A loop over such a list, with the shell variables `from` and `to`.
for_each_file = set -e; for pair in $(1); do from=$${pair%%:*} to="$(DESTDIR)$${pair\#*:}"; $(2); done
# It may hold secrets. On a first install the group comes later, and tmpfiles.conf does this.
give_config_to_daemon = $(if $(DESTDIR),,if [ "$$(id -u)" = 0 ] && getent group delayq >/dev/null; \
	then chgrp delayq $(CONFIG); fi)
refresh_libraries = $(if $(DESTDIR),,$(if $(IS_SYSTEM_WIDE),ldconfig))

.PHONY: man install install-programs install-files uninstall deb
man: $(MAN_PAGES)

# A page gets its lists from the program in the folder above it.
%/man/delayq.1: packaging/man/delayq.1.scd %/delayq packaging/man/fill-in packaging/man/help.awk
	$(make_page)
%/man/delayqd.8: packaging/man/delayqd.8.scd %/delayqd packaging/man/fill-in packaging/man/help.awk
	$(make_page)
%/man/delayq-outbox.8: packaging/man/delayq-outbox.8.scd %/delayq-outbox packaging/man/fill-in \
		packaging/man/help.awk
	$(make_page)
make_page = mkdir -p $(@D) && packaging/man/fill-in $(word 2,$^) <$< >$@.scd && scdoc <$@.scd >$@

install:
	@scripts/need-packages $(BUILD_PACKAGES) scdoc
	@$(MAKE) -s $(JOBS) all man
	@$(MAKE) -s install-files
	@echo "Installed in $(DESTDIR)$(PREFIX). docs/operations.md says how to start the service."

# All that a container image needs.
install-programs:
	@$(MAKE) -s $(foreach pair,$(INSTALLED_PROGRAMS),$(firstword $(subst :, ,$(pair))))
	$(install_programs)
install_programs = $(call for_each_file,$(INSTALLED_PROGRAMS),install -D -m 755 "$$from" "$$to")

install-files:
	$(install_programs)
	$(call for_each_file,$(INSTALLED_FILES),install -D -m 644 "$$from" "$$to")
	$(call for_each_file,$(INSTALLED_TEMPLATES),$(FILL_IN) "$$from" | install -D -m 644 /dev/stdin "$$to")
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libdelayq.so"
	test -e $(CONFIG) || $(FILL_IN) conf/delayqd.conf | install -D -m 640 /dev/stdin $(CONFIG)
	$(give_config_to_daemon)
	chmod o= $(CONFIG)
	$(refresh_libraries)

# The data stays, and so does a config file that has been edited.
uninstall:
	@$(call for_each_file,$(INSTALLED_PROGRAMS) $(INSTALLED_FILES) $(INSTALLED_TEMPLATES),rm -f "$$to")
	@rm -rf "$(DESTDIR)$(LIBDIR)/libdelayq.so" "$(DESTDIR)$(DATADIR)/doc/delayq"
	@if $(FILL_IN) conf/delayqd.conf | cmp -s - $(CONFIG); then \
		rm $(CONFIG) && rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(CONFDIR)"; fi
	@$(refresh_libraries)

deb:
	@scripts/need-packages $(BUILD_PACKAGES) scdoc build-essential debhelper
	packaging/build-deb $(VERSION) $(BUILD)/deb $(filter-out $(BUILD) build delayq-data,$(wildcard *))
