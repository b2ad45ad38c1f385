#pragma once

/* The machine that the engine runs on. As in the daemon, the engine gets a turn only when something
 * wakes it, so a lost wake-up shows. */

#include "tests/sim/peer.h"

void host_begin(uint64_t seed, bool is_traced);
void host_end(void);

/* NULL while the daemon is down. */
struct sessions *host_sessions(void);

/* One try at starting. It may fail only for a mishap. */
void host_start(void);
/* Disk tasks that are under way get as far as they get. */
void host_kill(void);
void host_cut_power(void);
void host_begin_stop(void);
bool host_has_stopped(void);
void host_finish_stop(void);

void host_pass_time(int64_t us);
/* How long the engine wants to sleep; NEVER for ever. */
int64_t host_sleep_us(void);
void host_step_wall(int64_t us);

/* Each of these is false when there was nothing to do. The daemon may be down afterwards. */
bool host_turn(long slices);
bool host_send(struct peer *peer, size_t size);
bool host_read(struct peer *peer, size_t size);
bool host_perform_task(void);
bool host_report_task(void);
bool host_answer_call(void);
bool host_answer_notice(void);
void host_close(struct peer *peer);

/* Do all that can be done without time passing, and return how many slices the engine took. */
long host_settle(void);
/* Settle with no new trouble, and check that nothing is left undone. */
void host_check_quiet(void);
