#include "tests/net/secure.h"

#include <openssl/err.h>
#include <unistd.h>

struct tls_files secure_make_identity(const char *curve)
{
    const char *cert = scratch_path(scratch_folder(), "cert.pem");
    const char *key = scratch_path(scratch_folder(), "key.pem");
    g_autofree char *choice = g_strconcat("ec_paramgen_curve:", curve, NULL);
    struct outcome made =
        child_run(STRINGS("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", choice, "-nodes",
                          "-subj", "/CN=delayqd", "-addext", "subjectAltName=IP:127.0.0.1",
                          "-keyout", key, "-out", cert),
                  NULL, TEXT(""));
    require(made.status == 0, "openssl failed: %s", made.err);
    outcome_deinit(&made);
    return (struct tls_files){(char *)cert, (char *)key};
}

SSL *secure_open(int port, const char *ca, int version)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL_CTX_set_security_level(context, 0);
    SSL_CTX_set_min_proto_version(context, version);
    SSL_CTX_set_max_proto_version(context, version);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    ck_assert(SSL_CTX_load_verify_file(context, ca));
    SSL *ssl = SSL_new(context);
    SSL_CTX_free(context);

    struct wire *wire = wire_open(port);
    SSL_set_fd(ssl, dup(wire->socket));
    wire_close(wire);
    SSL_set1_host(ssl, "127.0.0.1");
    if (SSL_connect(ssl) == 1)
        return ssl;
    ERR_clear_error();
    secure_close(ssl);
    return NULL;
}

void secure_close(SSL *ssl)
{
    close(SSL_get_fd(ssl));
    SSL_free(ssl);
}

void secure_write(SSL *ssl, struct text bytes)
{
    require(SSL_write(ssl, bytes.data, (int)bytes.size) == (int)bytes.size, "a write failed");
}

void secure_expect(SSL *ssl, const char *pattern)
{
    g_autoptr(GString) line = g_string_new("");
    for (char c; SSL_read(ssl, &c, 1) == 1 && c != '\n';)
        g_string_append_c(line, c);
    const char *got = g_strchomp(line->str);
    require_match(got, pattern);
}

void secure_require_service(int tls_port, int https_port, const char *ca)
{
    SSL *ssl = secure_open(tls_port, ca, 0), *https = secure_open(https_port, ca, 0);
    ck_assert(ssl && https);
    secure_write(ssl, TEXT("PING\n"));
    secure_expect(ssl, "OK");
    secure_write(https, TEXT("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"));
    secure_expect(https, "HTTP/1.1 200 *");
    secure_close(ssl);
    secure_close(https);
}
