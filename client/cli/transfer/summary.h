#pragma once

#include "client/cli/context/invocation.h"
#include "client/cli/output/progress.h"

/* What became of each line of an import. */
struct summary {
    const char *name; /* of the file */
    bool dry_run;
    struct progress progress;
    int64_t imported, existed, bad_lines, unknown, settings_applied, settings_kept;
    int64_t ended[DELAYQ_ENDED_PURGED + 1]; /* of those that existed, by how they ended */
    int64_t due_at_once;                    /* of those imported; counted only in a dry run */
    uint64_t stopped_at_line; /* the first whose fate is open; 0 unless the import was stopped */
    struct delayq_reply stop; /* why */
    bool cut_short;           /* the file is not whole */
};

/* A message about a line, on stderr. */
void summary_note(struct summary *summary, uint64_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void summary_bad_line(struct summary *summary, uint64_t line, const char *why);
void summary_stop(struct summary *summary, uint64_t line, const struct delayq_reply *why);

/* The reply to a job's RESTORE. */
void summary_reply(struct summary *summary, uint64_t line, const struct delayq_reply *reply);

/* Print the summary. */
enum exit_code summary_finish(struct summary *summary, enum format format);
