#include "daemon/session/notifier.h"

#include "daemon/session/binary.h"

void notifier_close(struct notifier *notifier)
{
    for (; notifier->unanswered; notifier->unanswered--)
        engine_notice_answered(notifier->engine, false);
    if (notifier->session)
        session_destroy(notifier->session);
    notifier->session = NULL;
    buffer_deinit(&notifier->requests);
}

static void take_answer(struct notifier *notifier, struct result result)
{
    bool is_refused = result.status == STATUS_ERROR;
    if (is_refused && !notifier->was_refused)
        notifier->sessions->log(LOG_LEVEL_WARNING, "a notice waits for its on-dead queue: %.*s",
                                TEXT_ARGS(result.data));
    notifier->was_refused = is_refused;
    notifier->unanswered--;
    engine_notice_answered(notifier->engine, !is_refused);
}

static void send_requests(struct notifier *notifier)
{
    if (!buffer_size(&notifier->requests) || session_phase(notifier->session) != SESSION_READING)
        return;
    session_receive(notifier->session, buffer_text(&notifier->requests), false, notifier->reading);
    buffer_deinit(&notifier->requests);
}

static void take_answers(struct session_owner *owner)
{
    struct notifier *notifier = OWNER(owner, struct notifier, owner);
    struct text output = session_output(notifier->session), rest = output;
    for (struct text message; (message = binary_take(&rest)).size;)
        take_answer(notifier, binary_read_result(message));
    if (rest.size < output.size)
        session_sent(notifier->session, output.size - rest.size);
    if (!notifier->unanswered || session_phase(notifier->session) == SESSION_FINISHED)
        notifier_close(notifier);
    else
        send_requests(notifier);
}

static void add_request(struct notifier *notifier, struct notice_job *job)
{
    struct request request;
    request_init(&request, VERB_PUT);
    request.queue = text_of(job->queue);
    request.id = text_of(job->id);
    request.when = (struct when){WHEN_DELAY, 0};
    request.payload = buffer_text(&job->payload);
    request.rights = RIGHTS_ALL;
    binary_add_request(&notifier->requests, &request);
    buffer_deinit(&job->payload);
    notifier->unanswered++;
}

void notifier_run(struct notifier *notifier, struct engine *engine, struct sessions *sessions,
                  struct reading reading)
{
    for (struct notice_job job; engine_take_notice(engine, &job);)
        add_request(notifier, &job);
    if (!notifier->unanswered)
        return;
    notifier->engine = engine;
    notifier->sessions = sessions;
    notifier->reading = reading;
    notifier->owner.notify = take_answers;
    if (notifier->requests.failed || (!notifier->session && sessions->phase != SESSIONS_RUNNING)) {
        notifier_close(notifier);
        return;
    }
    if (!notifier->session)
        notifier->session = session_create(sessions, &notifier->owner, &binary_codec, GATE_OPEN);
    send_requests(notifier);
}
