#pragma once

/* URLs, as libcurl reads them. No refusal repeats the URL, which may hold a password. */

#include "daemon/engine/api/transport.h"
#include "daemon/webhook/address.h"

/* Accept an http or https URL, and give its "scheme://host:port". A host that is an address, or
 * localhost, must pass `policy`; NULL trusts every host. */
bool url_check(struct text url, const struct address_policy *policy, char origin[ORIGIN_BYTES_MAX],
               struct error *err);

/* Add the URL without its credentials. */
void url_show(struct text url, struct buffer *out);

/* Add the URL's "user:password", decoded, or nothing if it has none. */
void url_credentials(struct text url, struct buffer *out);
