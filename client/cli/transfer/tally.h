#pragma once

#include "client/cli/invocation.h"
#include "client/cli/output/progress.h"

/* What became of each line of an import. */
struct tally {
    const char *name; /* of the file */
    struct progress progress;
    int64_t imported, existed, bad_lines, unknown, settings_applied, settings_kept;
    uint64_t stopped_at_line; /* the first whose fate is open; 0 unless the import was stopped */
    struct delayq_reply stop; /* why */
    bool cut_short;           /* the file is not whole */
};

/* A message about a line, on stderr. */
void tally_note(struct tally *tally, uint64_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void tally_bad_line(struct tally *tally, uint64_t line, const char *why);
void tally_stop(struct tally *tally, uint64_t line, const struct delayq_reply *why);

/* The reply to a job's RESTORE. */
void tally_reply(struct tally *tally, uint64_t line, const struct delayq_reply *reply);

/* Print the summary. */
enum exit_code tally_finish(struct tally *tally, enum format format);
