#pragma once

#include "client/cli/context/invocation.h"

/* An export is JSON Lines: {"delayq_export":1}; for each queue {"queue":..,"settings":{..}} and its
 * jobs as DUMP gives them; and {"end":true,"queues":N,"jobs":N}, which shows that it is whole. */
enum { EXPORT_VERSION = 1 };

enum exit_code run_export(struct invocation *invocation);
enum exit_code run_import(struct invocation *invocation);
