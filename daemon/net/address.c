#include "daemon/net/address.h"

#include <ctype.h>
#include <stdint.h>

const struct schemes protocol_schemes = {"tcp://", "tls://"};
const struct schemes http_schemes = {"http://", "https://"};

static bool is_port(struct text port)
{
    long number = 0;
    for (size_t i = 0; i < port.size; i++) {
        number = number * 10 + (port.data[i] - '0');
        if (!ascii_is_digit(port.data[i]) || number > UINT16_MAX)
            return false;
    }
    return port.size > 0;
}

/* Takes the brackets off an IPv6 address. */
static bool parse_host(struct text *host)
{
    bool bracketed = host->size >= 2 && host->data[0] == '[' && host->data[host->size - 1] == ']';
    if (bracketed)
        *host = (struct text){host->data + 1, host->size - 2};
    for (size_t i = 0; i < host->size; i++)
        if (!isalnum((unsigned char)host->data[i]) &&
            !strchr(bracketed ? ".-_:%" : ".-_", host->data[i]))
            return false;
    return host->size > 0;
}

bool host_port_split(struct text written, struct text *host, struct text *port)
{
    const char *colon = written.size ? memrchr(written.data, ':', written.size) : NULL;
    if (!colon)
        return false;
    *host = (struct text){written.data, (size_t)(colon - written.data)};
    *port = text_after(written, host->size + 1);
    return parse_host(host) && is_port(*port);
}

static bool take_prefix(struct text *text, const char *prefix)
{
    size_t size = strlen(prefix);
    bool has_it =
        text->size >= size && text_equal_nocase((struct text){text->data, size}, text_of(prefix));
    if (has_it)
        *text = text_after(*text, size);
    return has_it;
}

bool net_address_parse(struct net_address *address, struct text written,
                       const struct schemes *schemes)
{
    *address = (struct net_address){0};
    if (take_prefix(&written, "unix:")) {
        address->path = written;
        return written.size > 0;
    }
    address->is_tls = !take_prefix(&written, schemes->plain) && take_prefix(&written, schemes->tls);
    return host_port_split(written, &address->host, &address->port);
}

bool is_protocol_address(struct text written)
{
    struct net_address address;
    return net_address_parse(&address, written, &protocol_schemes);
}

bool is_http_address(struct text written)
{
    struct net_address address;
    return net_address_parse(&address, written, &http_schemes);
}

bool is_tcp_address(struct text written)
{
    struct text host, port;
    return host_port_split(written, &host, &port);
}

bool is_host(struct text written)
{
    struct text host, port;
    return host_port_split(written, &host, &port) || parse_host(&written);
}
