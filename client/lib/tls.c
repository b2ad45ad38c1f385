#include "client/lib/tls.h"

#include "protocol/names.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>

#define LIBSSL "libssl.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)

/* clang-format off */
#define EACH_FUNCTION(F)                                                                           \
    F(BIO_new) F(BIO_read) F(BIO_s_mem) F(BIO_write) F(ERR_clear_error) F(ERR_peek_error)          \
    F(ERR_reason_error_string) F(SSL_CTX_ctrl) F(SSL_CTX_free) F(SSL_CTX_load_verify_file)         \
    F(SSL_CTX_new) F(SSL_CTX_set_default_verify_paths) F(SSL_CTX_set_verify) F(SSL_connect)        \
    F(SSL_ctrl) F(SSL_free) F(SSL_get_error) F(SSL_get_verify_result) F(SSL_is_init_finished)      \
    F(SSL_new) F(SSL_read) F(SSL_set1_host) F(SSL_set_bio) F(SSL_write) F(TLS_client_method)       \
    F(X509_verify_cert_error_string)
/* clang-format on */

enum { RECORD_BYTES = 16 * 1024 };

struct tls {
#define DECLARE(name) __typeof__(name) *(name);
    EACH_FUNCTION(DECLARE)
    SSL_CTX *context;
    SSL *session;
    BIO *in, *out; /* the session's */
};

static bool load(struct tls *tls)
{
    /* Never closed: OpenSSL cannot be unloaded. */
    void *library = dlopen(LIBSSL, RTLD_LAZY | RTLD_LOCAL);
    bool found = library != NULL;
#define LOOK_UP(name)                                                                              \
    tls->name = found ? (__typeof__(tls->name))dlsym(library, #name) : NULL;                       \
    found = tls->name != NULL;
    EACH_FUNCTION(LOOK_UP)
    return found;
}

static bool configure(struct tls *tls, const char *ca_file, struct error *err)
{
    tls->context = tls->SSL_CTX_new(tls->TLS_client_method());
    if (!tls->context)
        return error_set(err, ERROR_IO, "cannot set up TLS: %s", tls_failure(tls));
    tls->SSL_CTX_ctrl(tls->context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
    tls->SSL_CTX_set_verify(tls->context, SSL_VERIFY_PEER, NULL);
    if (!ca_file)
        tls->SSL_CTX_set_default_verify_paths(tls->context);
    return !ca_file || tls->SSL_CTX_load_verify_file(tls->context, ca_file) == 1 ||
           error_set(err, ERROR_IO, "cannot read PEM certificates from '%s'",
                     EXCERPT(text_of(ca_file)));
}

struct tls *tls_create(const char *ca_file, struct error *err)
{
    struct tls *tls = calloc(1, sizeof *tls);
    if (!tls || !load(tls)) {
        error_set(err, ERROR_IO, "tls:// needs OpenSSL, but " LIBSSL " cannot be loaded");
        free(tls);
        return NULL;
    }
    if (configure(tls, ca_file, err))
        return tls;
    tls_destroy(tls);
    return NULL;
}

void tls_destroy(struct tls *tls)
{
    if (!tls)
        return;
    tls->SSL_free(tls->session);
    tls->SSL_CTX_free(tls->context);
    tls->ERR_clear_error();
    free(tls);
}

/* Collect what there is to send, and judge the result of the call that made it. */
static bool conclude(struct tls *tls, int result, struct buffer *ciphertext)
{
    int error = tls->SSL_get_error(tls->session, result);
    for (int size = 1; size > 0;) {
        char *room = buffer_reserve(ciphertext, RECORD_BYTES);
        if (!room)
            return false;
        size = tls->BIO_read(tls->out, room, RECORD_BYTES);
        ciphertext->end += size > 0 ? (size_t)size : 0;
    }
    /* After the server's goodbye, the end of the socket is reported as on any connection. */
    return result > 0 || error == SSL_ERROR_WANT_READ || error == SSL_ERROR_ZERO_RETURN;
}

static bool is_numeric(const char *host)
{
    struct in_addr unused;
    return strchr(host, ':') || inet_pton(AF_INET, host, &unused) == 1;
}

bool tls_begin(struct tls *tls, const char *host, struct buffer *ciphertext)
{
    tls->ERR_clear_error();
    tls->SSL_free(tls->session);
    tls->session = tls->SSL_new(tls->context);
    if (!tls->session)
        return false;
    tls->in = tls->BIO_new(tls->BIO_s_mem());
    tls->out = tls->BIO_new(tls->BIO_s_mem());
    tls->SSL_set_bio(tls->session, tls->in, tls->out);
    if (!tls->in || !tls->out || tls->SSL_set1_host(tls->session, host) != 1)
        return false;
    if (!is_numeric(host))
        tls->SSL_ctrl(tls->session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                      (void *)host);
    return conclude(tls, tls->SSL_connect(tls->session), ciphertext);
}

bool tls_decrypt(struct tls *tls, struct text received, struct buffer *plain,
                 struct buffer *ciphertext)
{
    tls->ERR_clear_error();
    if (tls->BIO_write(tls->in, received.data, (int)received.size) != (int)received.size)
        return false;
    for (;;) {
        char *room = buffer_reserve(plain, RECORD_BYTES);
        if (!room)
            return false;
        int size = tls->SSL_read(tls->session, room, RECORD_BYTES);
        if (size <= 0)
            return conclude(tls, size, ciphertext);
        plain->end += (size_t)size;
    }
}

bool tls_encrypt(struct tls *tls, struct text plain, struct buffer *ciphertext)
{
    tls->ERR_clear_error();
    int size = tls->SSL_write(tls->session, plain.data, (int)plain.size);
    return conclude(tls, size, ciphertext) && size > 0;
}

bool tls_has_shaken_hands(const struct tls *tls)
{
    return tls->SSL_is_init_finished(tls->session);
}

const char *tls_failure(const struct tls *tls)
{
    long verdict = tls->session ? tls->SSL_get_verify_result(tls->session) : X509_V_OK;
    const char *reason = verdict == X509_V_OK ? tls->ERR_reason_error_string(tls->ERR_peek_error())
                                              : tls->X509_verify_cert_error_string(verdict);
    return reason ? reason : "it failed";
}
