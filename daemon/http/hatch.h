#pragma once

/* evhttp 2.1 serves only connections that it has accepted itself, while ours come from a listener
 * that has done their TLS handshakes off the loop. So evhttp listens on a private socket. A knock
 * on it makes evhttp accept a stand-in, and the real connection then takes its descriptor. */

#include <event2/bufferevent.h>
#include <event2/http.h>
#include <stdbool.h>
#include <sys/un.h>

struct hatch {
    struct sockaddr_un address;
    socklen_t size;
};

/* The server owns the socket. Each of these is false, with errno, on failure. */
bool hatch_open(struct hatch *hatch, struct evhttp *server);
bool hatch_knock(const struct hatch *hatch);

/* Put a copy of `fd` in the place of the stand-in, before anything is read from that. */
bool hatch_swap(struct bufferevent *stand_in, int fd);
