#pragma once

#include "client/cli/context/invocation.h"

enum exit_code run_put(struct invocation *invocation);
enum exit_code run_move(struct invocation *invocation);
enum exit_code run_update(struct invocation *invocation);
enum exit_code run_cancel(struct invocation *invocation);
enum exit_code run_get(struct invocation *invocation);

/* STATS and QUEUE, whose replies are records. */
enum exit_code run_record(struct invocation *invocation);
enum exit_code run_pause_or_resume(struct invocation *invocation);
enum exit_code run_revive(struct invocation *invocation);
enum exit_code run_purge(struct invocation *invocation);
enum exit_code run_ping(struct invocation *invocation);

enum exit_code run_list(struct invocation *invocation);
enum exit_code run_queues(struct invocation *invocation);
enum exit_code run_history(struct invocation *invocation);
/* For a GET that found no job: say how it ended, if history knows. */
enum exit_code report_ended_job(struct invocation *invocation);

enum exit_code run_timeline(struct invocation *invocation);
enum exit_code run_cluster(struct invocation *invocation);

enum exit_code run_top(struct invocation *invocation);
enum exit_code run_bench(struct invocation *invocation);
