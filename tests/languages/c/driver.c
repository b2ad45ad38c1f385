/* The driver on libdelayq. See ../drivers.h. */
#include "client/delayq.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS_MAX = 8, LOOK_AGAIN_US = 5000 };

static struct delayq_options options;
static const char *gate;
static char *queue;
static struct delayq_subscription subscription;
static struct delayq_subscriber *_Atomic subscriber;

static GString *from_hex(const char *word)
{
    GString *bytes = g_string_new("");
    for (word++; *word; word += 2)
        g_string_append_c(
            bytes, (char)(g_ascii_xdigit_value(word[0]) * 16 + g_ascii_xdigit_value(word[1])));
    return bytes;
}

static void add_hex(GString *line, const char *bytes, size_t size)
{
    g_string_append(line, " x");
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(line, "%02x", (unsigned char)bytes[i]);
}

static void handle(const struct delayq_job *job)
{
    g_autoptr(GString) line = g_string_new("start");
    add_hex(line, job->id, strlen(job->id));
    g_string_append_printf(line, " %u", job->attempt);
    add_hex(line, job->payload, job->payload_size);
    puts(line->str);
    bool waits = !strcmp(job->payload, "hold") || !strcmp(job->payload, "block");
    while (waits && !g_file_test(gate, G_FILE_TEST_EXISTS))
        g_usleep(LOOK_AGAIN_US);
    if (!strcmp(job->payload, "fail"))
        delayq_nack(subscriber, job, NULL, "no\r\nQUIT", NULL);
    else if (!strcmp(job->payload, "retry"))
        delayq_nack(subscriber, job, "1h", NULL, NULL);
    else if (!strcmp(job->payload, "snooze"))
        delayq_release_after(subscriber, job, "1h", NULL);
    else if (!strcmp(job->payload, "give-up"))
        delayq_nack(subscriber, job, "dead", "never", NULL);
    else
        delayq_ack(subscriber, job, NULL);
}

static void *serve(void *unused)
{
    for (const struct delayq_job *job; delayq_next(subscriber, -1, &job) == DELAYQ_OK;)
        handle(job);
    return unused;
}

static void *work(void *unused)
{
    struct delayq_subscriber *opened;
    while (!(opened = delayq_subscriber_open(&options, &subscription, NULL)))
        g_usleep(LOOK_AGAIN_US);
    subscriber = opened;
    GThread *threads[THREADS_MAX];
    uint32_t count = MIN(subscription.prefetch, THREADS_MAX);
    for (uint32_t i = 0; i < count; i++)
        threads[i] = g_thread_new(NULL, serve, NULL);
    for (uint32_t i = 0; i < count; i++)
        g_thread_join(threads[i]);
    return unused;
}

static void call(struct delayq *client, char **words)
{
    g_autoptr(GString) name = from_hex(words[1]);
    g_autoptr(GString) id = from_hex(words[2]);
    struct delayq_reply reply;
    if (words[3]) {
        g_autoptr(GString) payload = from_hex(words[3]);
        g_autoptr(GString) group = g_string_prepend(from_hex(words[4]), "group=");
        const char *given[] = {*words[4] == '-' ? NULL : group->str, NULL};
        struct delayq_command job = {.queue = name->str,
                                     .id = *words[2] == '-' ? NULL : id->str,
                                     .payload = payload->str,
                                     .payload_size = payload->len,
                                     .options = given};
        delayq_put(client, &job, &reply);
    } else {
        delayq_cancel(client, name->str, id->str, &reply);
    }
    const char *outcomes[DELAYQ_UNAVAILABLE + 1] = {"ok",      "ok",       "ok",     "refused ",
                                                    "invalid", "not-sent", "unknown"};
    printf("%s %s%s\n", words[0], outcomes[reply.status] ?: reply.message,
           reply.status == DELAYQ_REFUSED ? reply.code : "");
}

int c_driver_main(G_GNUC_UNUSED int count, char **arguments)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    gate = arguments[2];
    options = (struct delayq_options){getenv("DELAYQ_SERVER"), (int)strtol(arguments[1], NULL, 10),
                                      getenv("DELAYQ_TOKEN"), .ca_file = getenv("DELAYQ_CA_FILE")};
    struct delayq *client = delayq_create(&options, NULL);
    GThread *worker = NULL;
    g_autofree char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", -1);
        if (!strcmp(words[0], "work")) {
            subscription =
                (struct delayq_subscription){.queue = queue = g_strdup(words[1]),
                                             .prefetch = (uint32_t)strtol(words[2], NULL, 10),
                                             .lease_ms = strtol(words[3], NULL, 10)};
            worker = g_thread_new(NULL, work, NULL);
        } else if (!strcmp(words[0], "stop")) {
            delayq_subscriber_stop(subscriber);
            g_thread_join(worker);
            delayq_subscriber_close(subscriber);
            puts("stopped");
        } else {
            call(client, words);
        }
    }
    delayq_close(client);
    return EXIT_SUCCESS;
}
