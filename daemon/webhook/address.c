#include "daemon/webhook/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>

// clang-format off
#define IPV4(bits, ...) {{IPV4_BYTES, {__VA_ARGS__}}, bits}
#define IPV6(bits, ...) {{IPV6_BYTES, {__VA_ARGS__}}, bits}
// clang-format on

struct special_range {
    struct address_range range;
    const char *purpose;
};

/* The first match counts. The last three rows are all of IPv6 outside global unicast. */
static const struct special_range special_ranges[] = {
    {IPV4(8, 0), "this host"},
    {IPV4(8, 10), "private"},
    {IPV4(10, 100, 64), "carrier-grade NAT"},
    {IPV4(8, 127), "loopback"},
    {IPV4(32, 168, 63, 129, 16), "cloud platform"},
    {IPV4(16, 169, 254), "link-local"},
    {IPV4(12, 172, 16), "private"},
    {IPV4(24, 192, 0, 0), "reserved"},
    {IPV4(24, 192, 0, 2), "documentation"},
    {IPV4(24, 192, 88, 99), "6to4 relay"},
    {IPV4(16, 192, 168), "private"},
    {IPV4(15, 198, 18), "benchmarking"},
    {IPV4(24, 198, 51, 100), "documentation"},
    {IPV4(24, 203, 0, 113), "documentation"},
    {IPV4(4, 224), "multicast"},
    {IPV4(4, 240), "reserved"},
    {IPV6(128, 0), "this host"},
    {IPV6(128, [15] = 1), "loopback"},
    {IPV6(48, 0x00, 0x64, 0xff, 0x9b, 0x00, 0x01), "local NAT64"},
    {IPV6(23, 0x20, 0x01), "reserved"},
    {IPV6(32, 0x20, 0x01, 0x0d, 0xb8), "documentation"},
    {IPV6(20, 0x3f, 0xff), "documentation"},
    {IPV6(7, 0xfc), "private"},
    {IPV6(10, 0xfe, 0x80), "link-local"},
    {IPV6(10, 0xfe, 0xc0), "site-local"},
    {IPV6(8, 0xff), "multicast"},
    {IPV6(3, 0x00), "reserved"},
    {IPV6(2, 0x40), "reserved"},
    {IPV6(1, 0x80), "reserved"},
};

static const struct address_range mapped = IPV6(96, [10] = 0xff, 0xff);
static const struct address_range nat64 = IPV6(96, 0x00, 0x64, 0xff, 0x9b);
static const struct address_range six_to_four = IPV6(16, 0x20, 0x02);

static bool contains(const struct address_range *range, const struct address *address)
{
    unsigned whole_bytes = range->prefix_bits / 8;
    unsigned odd_bits = range->prefix_bits % 8;
    if (range->first.size != address->size ||
        memcmp(range->first.bytes, address->bytes, whole_bytes) != 0)
        return false;
    return odd_bits == 0 ||
           (range->first.bytes[whole_bytes] ^ address->bytes[whole_bytes]) >> (8 - odd_bits) == 0;
}

/* The IPv4 address that follows the carrier's prefix, or the address itself if it has another. */
static struct address unwrap(const struct address_range *carrier, struct address address)
{
    if (!contains(carrier, &address))
        return address;
    struct address inner = {.size = IPV4_BYTES};
    memcpy(inner.bytes, address.bytes + carrier->prefix_bits / 8, IPV4_BYTES);
    return inner;
}

bool address_parse(const char *string, struct address *address)
{
    bool is_ipv6 = strchr(string, ':') != NULL;
    struct address parsed = {.size = is_ipv6 ? IPV6_BYTES : IPV4_BYTES};
    if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, string, parsed.bytes) != 1)
        return false;
    *address = unwrap(&mapped, parsed);
    return true;
}

bool address_of_socket(const struct sockaddr *socket_address, struct address *address)
{
    struct address given = {.size = IPV4_BYTES};
    if (socket_address->sa_family == AF_INET) {
        memcpy(given.bytes, &((const struct sockaddr_in *)socket_address)->sin_addr, IPV4_BYTES);
    } else if (socket_address->sa_family == AF_INET6) {
        given.size = IPV6_BYTES;
        memcpy(given.bytes, &((const struct sockaddr_in6 *)socket_address)->sin6_addr, IPV6_BYTES);
    } else {
        return false;
    }
    *address = unwrap(&mapped, given);
    return true;
}

bool address_range_parse(const char *string, struct address_range *range)
{
    char first[INET6_ADDRSTRLEN] = "";
    size_t first_size = strcspn(string, "/");
    if (first_size >= sizeof first)
        return false;
    memcpy(first, string, first_size);
    if (!address_parse(first, &range->first))
        return false;

    unsigned bits_max = range->first.size * 8U;
    range->prefix_bits = bits_max;
    if (string[first_size] == '\0')
        return true;

    const char *digits = string + first_size + 1;
    char *end = NULL;
    unsigned long bits = strtoul(digits, &end, 10);
    unsigned bits_unwrapped =
        range->first.size == IPV4_BYTES && strchr(first, ':') ? mapped.prefix_bits : 0;
    if (!isdigit((unsigned char)*digits) || *end || bits < bits_unwrapped ||
        bits - bits_unwrapped > bits_max)
        return false;
    range->prefix_bits = (unsigned)bits - bits_unwrapped;
    return true;
}

static const char *show_address(const struct address *address, char out[INET6_ADDRSTRLEN])
{
    return inet_ntop(address->size == IPV4_BYTES ? AF_INET : AF_INET6, address->bytes, out,
                     INET6_ADDRSTRLEN);
}

static bool deny(const struct address *address, const struct special_range *special,
                 struct error *err)
{
    char shown[INET6_ADDRSTRLEN];
    char first[INET6_ADDRSTRLEN];
    bool range_is_wider = special->range.prefix_bits < address->size * 8U;
    show_address(address, shown);
    return error_set(err, ERROR_DENIED,
                     "%s is not a public address (%s); to permit it, start delayqd with "
                     "--webhook-allow %s/%u%s",
                     shown, special->purpose, show_address(&special->range.first, first),
                     special->range.prefix_bits,
                     range_is_wider ? ", or with that address alone" : "");
}

bool address_check(const struct address_policy *policy, struct address address, struct error *err)
{
    /* A gateway passes these on to the IPv4 address inside them. */
    struct address reached = unwrap(&six_to_four, unwrap(&nat64, address));

    for (size_t i = 0; i < policy->allowed_count; i++)
        if (contains(&policy->allowed[i], &address) || contains(&policy->allowed[i], &reached))
            return true;
    for (size_t i = 0; i < sizeof special_ranges / sizeof *special_ranges; i++)
        if (contains(&special_ranges[i].range, &reached))
            return deny(&reached, &special_ranges[i], err);
    return true;
}
