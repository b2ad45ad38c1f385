delayq(1)

# NAME

delayq - put, inspect and work on the jobs of a delay queue

# SYNOPSIS

*delayq* [_OPTIONS_] _COMMAND_ [_ARGUMENTS_]

# DESCRIPTION

*delayq* is the command-line client of *delayqd*(8). On a terminal it prints
aligned tables with local times. On a pipe it prints exact values with tabs
between them.

# OPTIONS

@OPTIONS@

# COMMANDS

@COMMANDS@

# EXIT STATUS

*0*
	Done.

*1*
	Not found, or the id exists.

*2*
	Bad usage.

*3*
	The server is unreachable; nothing was sent.

*4*
	The command was sent and no reply came, so the outcome is unknown.

*5*
	Another failure, or a *purge* or *revive* that missed a shard of a cluster.

# FILES

_/etc/delayq/work-NAME.env_
	Sets COMMAND, and perhaps OPTIONS and QUEUE, for delayq-work@NAME.service.

_/usr/share/doc/delayq/docs/cli.md_
	More on times, workers and exports.

# SEE ALSO

*delayqd*(8)
