#pragma once

#include "client/cli/context/invocation.h"

enum { PARALLEL_MAX = 512 };

enum exit_code run_sub(struct invocation *invocation);
enum exit_code run_work(struct invocation *invocation);
