#pragma once

/* A daemon with an HTTP port, and a client that sends it exactly the bytes that it is given. */

#include "tests/net/secure.h"

struct site {
    struct delayqd daemon;
    int port;
    struct wire *wire; /* to its protocol port */
};

/* `arguments` may be NULL. */
void site_start(struct site *site, const char *const *arguments);
void site_stop(struct site *site);

/* The head and body of an answer last until the next one. */
struct web {
    BIO *stream;
    int fd;
    GString *head;
    char *body;
};

struct web *web_open(int port);
struct web *web_open_tls(int port, const char *ca);
void web_close(struct web *web);

/* False if the daemon has closed the connection. */
bool web_write(struct web *web, struct text bytes);
/* `start` is a method and a path. Each of `headers` ends with CRLF. */
void web_send(struct web *web, const char *start, const char *headers, struct text body);
/* To /command. */
void web_send_post(struct web *web, const char *headers, struct text body);

/* The status of the next answer, or 0 if the connection has ended. */
int web_answer(struct web *web);
/* The same, for an answer that has no body. */
int web_head(struct web *web);

int web_get(struct web *web, const char *path, const char *headers);
int web_post(struct web *web, const char *headers, const char *command);

/* POST a command, and require this status and a body that is JSON and matches. */
void web_expect(struct web *web, const char *command, int status, const char *pattern);

/* The same for any request. The body that comes is returned, without its line end. */
const char *web_call(struct web *web, const char *start, const char *body, int status,
                     const char *pattern);

/* Run a script of Node.js with the daemon's URL as its argument, and require it to succeed. */
void web_run_script(const char *path, int port);
