#include "daemon/webhook/transfer.h"

#include <stdlib.h>

struct transfer *transfer_create(const struct webhook_call *call, struct target *target)
{
    struct webhook_call copy = *call;
    if (target->url)
        copy.url = text_of(target->url);
    struct text *texts[] = {&copy.endpoint, &copy.url,        &copy.origin,
                            &copy.type,     &copy.webhook_id, &copy.queue,
                            &copy.id,       &copy.payload,    &copy.headers};
    enum { TEXT_COUNT = sizeof texts / sizeof(struct text *) };

    size_t size = sizeof(struct transfer);
    for (size_t i = 0; i < TEXT_COUNT; i++)
        size += texts[i]->size + 1;
    struct transfer *transfer = malloc(size);
    if (!transfer)
        return NULL;

    *transfer = (struct transfer){.target = target_acquire(target)};
    char *next = transfer->storage;
    for (size_t i = 0; i < TEXT_COUNT; i++) {
        char *end = text_put(next, *texts[i]);
        *end = '\0';
        texts[i]->data = next;
        next = end + 1;
    }
    transfer->call = copy;
    return transfer;
}

void transfer_destroy(struct transfer *transfer)
{
    target_release(transfer->target);
    buffer_deinit(&transfer->error);
    free(transfer);
}

void transfer_fail(struct transfer *transfer, const char *cause)
{
    transfer->verdict = WEBHOOK_UNREACHABLE;
    buffer_add(&transfer->error, text_of(cause));
}

void transfer_list_push(struct transfer_list *list, struct transfer *transfer)
{
    transfer->next = NULL;
    transfer_list_join(list, &(struct transfer_list){transfer, transfer});
}

struct transfer *transfer_list_pop(struct transfer_list *list)
{
    struct transfer *transfer = list->first;
    if (transfer)
        list->first = transfer->next;
    return transfer;
}

void transfer_list_join(struct transfer_list *list, struct transfer_list *from)
{
    if (!from->first)
        return;
    if (list->first)
        list->last->next = from->first;
    else
        list->first = from->first;
    list->last = from->last;
    *from = (struct transfer_list){0};
}

void transfer_list_deinit(struct transfer_list *list)
{
    for (struct transfer *transfer; (transfer = transfer_list_pop(list));)
        transfer_destroy(transfer);
}
