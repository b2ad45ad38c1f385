#include "tests/webhook/receiver.h"

#include "tests/support/scratch.h"

#include <signal.h>
#include <stdlib.h>

enum { SECRETS_MAX = 4, LOOK_AGAIN_US = 1000 };

static void make_certificate(const char *key, const char *certificate)
{
    struct outcome made =
        child_run(STRINGS("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                          "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=receiver", "-addext",
                          "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate),
                  NULL, TEXT(""));
    require(made.status == 0, "openssl failed: %s", made.err);
    outcome_deinit(&made);
}

void receiver_start(struct receiver *receiver, const char *const *secrets)
{
    const char *folder = scratch_folder();
    const char *key = scratch_path(folder, "key.pem");
    *receiver = (struct receiver){.ca_file = scratch_path(folder, "certificate.pem")};
    make_certificate(key, receiver->ca_file);

    const char *arguments[4 + SECRETS_MAX + 1] = {"node", "tests/webhook/receiver.js", key,
                                                  receiver->ca_file};
    for (size_t i = 0; i < SECRETS_MAX && secrets[i]; i++)
        arguments[4 + i] = secrets[i];
    receiver->child = child_start(arguments, NULL);
    g_free(child_await(&receiver->child, receiver->child.out_path, "*\n"));
    receiver->log = fopen(receiver->child.out_path, "re");

    const json_t *ports = receiver_next(receiver);
    receiver->http = (int)member_number(ports, "http");
    receiver->https = (int)member_number(ports, "https");
    receiver->http2 = (int)member_number(ports, "http2");
    receiver->request_count = 0;
}

void receiver_release(struct receiver *receiver)
{
    child_write(&receiver->child, TEXT("\n"));
}

void receiver_stop(struct receiver *receiver)
{
    struct outcome outcome = child_finish(&receiver->child, SIGKILL);
    require(outcome.status == 128 + SIGKILL, "the receiver had ended: %s", outcome.err);
    outcome_deinit(&outcome);
    require(!receiver_poll(receiver), "one request too many, to %s",
            member_string(receiver->request, "path"));
    json_decref(receiver->request);
    fclose(receiver->log);
}

const json_t *receiver_poll(struct receiver *receiver)
{
    char *line = NULL;
    size_t capacity = 0;
    long start = ftell(receiver->log);
    ssize_t size = getline(&line, &capacity, receiver->log);
    bool is_whole = size > 0 && line[size - 1] == '\n';
    if (is_whole) {
        json_decref(receiver->request);
        receiver->request = json_loads(line, 0, NULL);
        require(receiver->request, "the receiver wrote %.200s", line);
        receiver->request_count++;
    } else {
        fseek(receiver->log, start, SEEK_SET);
    }
    free(line);
    return is_whole ? receiver->request : NULL;
}

const json_t *receiver_next(struct receiver *receiver)
{
    int64_t deadline_us = steady_now_us() + PATIENCE_US;
    while (!receiver_poll(receiver)) {
        require(steady_now_us() < deadline_us, "no request came after the first %ld",
                receiver->request_count);
        pass_time_until(steady_now_us() + LOOK_AGAIN_US);
    }
    return receiver->request;
}
