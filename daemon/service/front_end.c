#include "daemon/service/front_end.h"

static struct channel *open_channel(void *context, struct carrier *carrier, struct gate gate)
{
    struct service *service = context;
    return service->open(service, carrier, gate);
}

struct front_end front_end_for_text(struct service *service)
{
    return (struct front_end){
        .context = service,
        .open = open_channel,
        .close = service->close,
        .phase = service->phase,
        .is_admitted = service->is_admitted,
        .receive = service->receive,
        .output = service->output,
        .sent = service->sent,
        .write_error = reply_error,
    };
}
