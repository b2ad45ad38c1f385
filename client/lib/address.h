#pragma once

#include "protocol/text.h"

enum { HOST_BYTES_MAX = 255, PORT_BYTES_MAX = 5, SERVERS_MAX = 16 };

struct server_name {
    enum { SERVER_TCP, SERVER_TLS, SERVER_UNIX } kind;
    char host[HOST_BYTES_MAX + 1]; /* or the socket's path */
    char port[PORT_BYTES_MAX + 1];
};

/* Read a list that is parted by commas. Returns how many there are, or 0 if one is wrong. */
size_t server_list_parse(const char *list, struct server_name names[SERVERS_MAX]);
