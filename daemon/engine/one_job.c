/* The commands that name one job. */

#include "daemon/engine/changes.h"
#include "daemon/engine/clocks.h"
#include "daemon/engine/commands.h"
#include "daemon/engine/page.h"

/* The job to change, with room for the change. On 0 the handler returns `*step`. */
static job_handle job_to_change(struct session *session, enum step *step)
{
    job_handle job = find_job(session->engine, session_item(session)->digest);
    if (job && !state_has_ended(engine_job(session->engine, job)->state))
        return find_room(session, JOB_CHANGE_BYTES_MAX, USE_STATUS, step) ? job : 0;
    *step = answer(session, TEXT("NOT_FOUND\r\n"));
    return 0;
}

enum step run_cancel(struct session *session, const struct request *request)
{
    (void)request;
    struct engine *engine = session->engine;
    enum step step = STEP_DONE;
    job_handle job = job_to_change(session, &step);
    if (!job)
        return step;
    bool late = may_have_started(engine, engine_job(engine, job));
    store_count(&engine->store, engine_lane_of(engine, job)->queue, COUNTER_CANCELLED);
    end_job(engine, job, STATE_CANCELLED);
    return answer(session, late ? TEXT("OK late\r\n") : TEXT("OK\r\n"));
}

enum step run_move(struct session *session, const struct request *request)
{
    struct engine *engine = session->engine;
    struct instant time;
    struct refusal refusal;
    if (!when_resolve(session, request->when, NULL, &time, &refusal))
        return answer_refusal(session, &refusal);
    enum step step = STEP_DONE;
    job_handle job = job_to_change(session, &step);
    if (!job)
        return step;
    struct job_status status = status_of(engine, job);
    refire_job(engine, job, &status, time, NOTE_CLEAR, TEXT(""));
    return answer_job(session, TEXT("OK "), request->id, time,
                      status.late ? TEXT(" late\r\n") : TEXT("\r\n"));
}

static enum step send_job(struct session *session)
{
    return page_catch_up(session->engine, session->page) ? page_send(session) : page_again(session);
}

enum step run_get(struct session *session, const struct request *request)
{
    (void)request;
    if (session->page)
        return send_job(session);
    job_handle job = find_job(session->engine, session_item(session)->digest);
    if (!job)
        return answer(session, TEXT("NOT_FOUND\r\n"));
    struct view view;
    struct refusal refusal;
    enum retrieval read = view_read(session, job, VIEW_GET, &view, &refusal);
    if (read != RETRIEVAL_DONE)
        return read == RETRIEVAL_PENDING ? wait_on_disk(session)
                                         : answer_refusal(session, &refusal);
    page_add_job(session->engine, page_open(session, TEXT("OK ")), &view);
    return send_job(session);
}
