#include "daemon/options/host_port.h"

#include <ctype.h>
#include <stdint.h>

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

bool host_port_split(struct text address, struct text *host, struct text *port)
{
    const char *colon = address.size ? memrchr(address.data, ':', address.size) : NULL;
    if (!colon)
        return false;
    *host = (struct text){address.data, (size_t)(colon - address.data)};
    *port = text_after(address, host->size + 1);
    bool bracketed = host->size >= 2 && host->data[0] == '[' && colon[-1] == ']';
    if (bracketed)
        *host = (struct text){host->data + 1, host->size - 2};
    for (size_t i = 0; i < host->size; i++)
        if (!isalnum((unsigned char)host->data[i]) &&
            !strchr(bracketed ? ".-_:%" : ".-_", host->data[i]))
            return false;
    return host->size > 0 && is_port(*port);
}

bool is_host_port(struct text address)
{
    struct text host, port;
    return host_port_split(address, &host, &port);
}
