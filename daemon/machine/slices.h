#pragma once

/* Sharing a core with other threads. Without either of these, p99.9 lateness was at least two
 * fifths worse on two cores. */

/* Ask for short time slices for this thread and those that it starts. Since Linux 6.12 each then
 * waits less for a busy core, and has others wait less. None gets more of the processor for it. */
void machine_ask_for_short_slices(void);

/* If this thread's slice is used up, let others that wait for its core have theirs: the journal's
 * writer, the kernel's disk work, or a subscriber. Unlike a yield, it gives up no share. */
void machine_end_spent_slice(void);
