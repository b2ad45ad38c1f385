# Before the daemon is compiled, each library that is missing or too old is named.

# Each is `name:least version:Debian package`. A name is pkg-config's, or else a header's.
LEAST_LIBRARIES := libevent_core:2.1.12:libevent-dev jansson:2.13:libjansson-dev \
	libsodium:1.0.18:libsodium-dev libxxhash:0.8.0:libxxhash-dev \
	libcurl:7.81:libcurl4-openssl-dev libssl:3.0:libssl-dev glib-2.0:2.72:libglib2.0-dev \
	libsystemd:249:libsystemd-dev http_parser.h::libhttp-parser-dev jsmn.h::libjsmn-dev \
	$(if $(POSTGRES_LIBRARY),libpq:14:libpq-dev)

$(call objects,$(filter daemon/%,$(DAEMON_SOURCES))): | $(BUILD)/libraries-found
$(BUILD)/libraries-found: mk/libraries.mk
	@scripts/check-libraries '$(CC) $(CPPFLAGS)' $(LEAST_LIBRARIES)
	@mkdir -p $(@D) && touch $@
