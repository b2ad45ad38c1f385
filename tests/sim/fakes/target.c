#include "tests/sim/fakes/target.h"

#include "tests/sim/fakes/drive.h"
#include "tests/sim/fakes/kernel.h"
#include "tests/sim/model/model.h"

static GQueue unanswered;

void target_take_notices(struct engine *engine)
{
    for (struct notice_job job; engine_take_notice(engine, &job); buffer_deinit(&job.payload)) {
        fake_kernel.is_in_daemon = false;
        trace("notice %s to %s: %.*s", job.id, job.queue, TEXT_ARGS(buffer_text(&job.payload)));
        g_queue_push_tail(&unanswered, model_notice_arrives(&job, drive_synced_batch()));
        fake_kernel.is_in_daemon = true;
    }
}

bool target_answer_one(struct engine *engine)
{
    struct model_event *event = g_queue_pop_head(&unanswered);
    if (!event)
        return false;
    bool is_stored = !mishap(true, 4);
    trace("a notice is %s", is_stored ? "stored" : "refused");
    if (is_stored)
        model_notice_is_stored(event);
    engine_notice_answered(engine, is_stored);
    return true;
}

void target_hang_up(void)
{
    g_queue_clear(&unanswered);
}
