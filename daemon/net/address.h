#pragma once

#include "protocol/text.h"

/* HOST:PORT, [IPV6]:PORT or unix:PATH, in parts that point into what was written. */
struct net_address {
    bool is_tls;
    struct text host, port; /* empty for a Unix socket */
    struct text path;       /* empty for TCP */
};

/* What may stand before HOST:PORT. */
struct schemes {
    const char *plain, *tls;
};
extern const struct schemes protocol_schemes, http_schemes;

/* Only the form is checked: no name is looked up. */
bool net_address_parse(struct net_address *address, struct text written,
                       const struct schemes *schemes);

bool host_port_split(struct text written, struct text *host, struct text *port);

bool is_protocol_address(struct text written);
bool is_http_address(struct text written);
/* Only HOST:PORT or [IPV6]:PORT. */
bool is_tcp_address(struct text written);
/* A name or an IP address, with or without a port. */
bool is_host(struct text written);
