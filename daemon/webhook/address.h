#pragma once

/* Which addresses a client's URL may reach. Nothing here touches the network. */

#include "protocol/reply.h"

#include <sys/socket.h>

enum { IPV4_BYTES = 4, IPV6_BYTES = 16 };

/* An IPv4-mapped IPv6 address is always held as the IPv4 address that it stands for. */
struct address {
    uint8_t size; /* IPV4_BYTES or IPV6_BYTES */
    uint8_t bytes[IPV6_BYTES];
};

struct address_range {
    struct address first;
    unsigned prefix_bits;
};

/* Public addresses, and those in `allowed`. */
struct address_policy {
    struct address_range *allowed;
    size_t allowed_count;
};

/* Dotted decimal IPv4, or IPv6 without brackets. */
bool address_parse(const char *string, struct address *address);

/* False for a family other than IPv4 and IPv6. */
bool address_of_socket(const struct sockaddr *socket_address, struct address *address);

/* A CIDR range, or one address. */
bool address_range_parse(const char *string, struct address_range *range);

/* An error names the option and the range that would permit the address. */
bool address_check(const struct address_policy *policy, struct address address, struct error *err);
