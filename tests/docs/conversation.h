#pragma once

/* A conversation is a fenced block marked `delayq`. Each runs as written, on a new daemon.
 *
 *     > command              is sent
 *     < reply                must come; after `< JOB ...`, the next line is the payload
 *     # 30 minutes later     moves the daemon's clocks on (seconds, minutes, hours or days)
 *     # ... restarts ...     kill -9 and a new connection; with "10 minutes later", after that long
 *     # anything else        is a comment
 *
 * In a reply `...` matches anything, and due times and generated ids match by their shape. A later
 * line that uses such an id gets the real one. A job that comes without being shown fails the test.
 *
 * Returns how many conversations the Markdown file has. */
int run_conversations(const char *path);
