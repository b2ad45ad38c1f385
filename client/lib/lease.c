#include "client/lib/lease.h"

#include "client/lib/job_json.h"

#include <stdlib.h>

static const char *store(char **room, struct text text)
{
    const char *string = *room;
    *room = text_put(*room, text);
    *(*room)++ = '\0';
    return string;
}

struct lease *lease_create(const struct job_frame *frame)
{
    size_t meta_bytes = job_json_bytes_max(frame->meta);
    size_t bytes = meta_bytes + frame->payload.size + frame->queue.size + frame->id.size + 3;
    struct lease *lease = malloc(sizeof *lease + bytes);
    if (!lease)
        return NULL;
    *lease = (struct lease){.tag = frame->tag};
    job_json_read_meta(&lease->job, frame->meta, lease->bytes);
    char *room = lease->bytes + meta_bytes;
    lease->job.payload = store(&room, frame->payload);
    lease->job.queue = store(&room, frame->queue);
    lease->job.id = store(&room, frame->id);
    lease->job.payload_size = frame->payload.size;
    lease->job.due_ms = frame->due_ms;
    lease->job.attempt = frame->attempt;
    return lease;
}

void lease_destroy(struct lease *lease)
{
    buffer_deinit(&lease->answer.arguments);
    free(lease->later_receipt);
    free(lease);
}

const char *lease_receipt(const struct lease *lease)
{
    return lease->later_receipt ? lease->later_receipt : lease->job.receipt;
}

bool lease_has_name(const struct lease *lease)
{
    return lease->tag || lease_receipt(lease);
}

void lease_add_name(const struct lease *lease, struct buffer *out)
{
    buffer_add(out, TEXT(" "));
    if (lease->tag)
        buffer_add_number(out, (int64_t)lease->tag);
    else
        buffer_add(out, text_of(lease_receipt(lease)));
}
