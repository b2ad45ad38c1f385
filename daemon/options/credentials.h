#pragma once

/* What the options' token file and TLS files hold. */

#include "daemon/access/tokens.h"
#include "daemon/options/options.h"

struct credentials {
    struct tokens *tokens; /* NULL with no token file or variable */
    struct tls tls;
};

/* From any thread. Deinit either way. */
bool credentials_init(struct credentials *credentials, const struct options *options,
                      struct error *err);
void credentials_deinit(struct credentials *credentials);

/* Beyond loopback an address needs tokens, and with TLS a certificate. */
bool credentials_suffice(const struct credentials *credentials, const char *address, bool is_local,
                         bool is_tls, struct error *err);

/* The same for each `listen` and `http` address, whose names are looked up. Nothing is bound. */
bool credentials_suffice_for(const struct credentials *credentials, const struct options *options,
                             struct error *err);
