#include "client/cli/transfer/dry_run.h"

#include "client/cli/output/output.h"
#include "client/lib/encode.h"
#include "protocol/amounts.h"
#include "protocol/parser.h"

#include <time.h>

bool dry_run_check(const struct delayq_command *command, struct when *when, struct error *err)
{
    struct buffer encoded = {0};
    struct request request;
    struct pending_texts later;
    bool valid = encode_command(&encoded, command, err);
    if (valid) {
        const char *line = string_of(&encoded);
        valid = request_parse((struct text){line, strcspn(line, "\r")}, PAYLOAD_BYTES_MAX, &request,
                              &later, err);
    }
    if (valid && when)
        *when = request.when;
    buffer_deinit(&encoded);
    return valid;
}

bool is_due_at_once(struct when when)
{
    int64_t now_us = time(NULL) * US_PER_S;
    if (when_needs_zone(when) && when.kind != WHEN_LOCAL)
        return false;
    return when.us <= (when.kind == WHEN_DELAY   ? 0
                       : when.kind == WHEN_LOCAL ? now_us - US_PER_DAY
                                                 : now_us);
}
