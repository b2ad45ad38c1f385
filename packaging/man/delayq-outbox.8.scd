delayq-outbox(8)

# NAME

delayq-outbox - relay jobs from PostgreSQL transactions to a delay queue

# SYNOPSIS

*delayq-outbox* *--postgres* _CONNINFO_ [_OPTIONS_]

# DESCRIPTION

An application calls *delayq.put*, *delayq.cancel* and *delayq.move* inside its
own transactions. *delayq-outbox* sends those that commit to *delayqd*(8), each
once and in the order of the commits. It waits for a daemon or a database that
is away. It may be killed at any time, and several may run at once.

The view *delayq.outbox_status* shows the backlog, and the table
*delayq.outbox_refused* has the changes that the daemon would not take.

# OPTIONS

@OPTIONS@

# EXIT STATUS

*0*
	Done, or stopped by SIGTERM or SIGINT.

*1*
	The database turned it away at the start, or has no outbox of this version.

*2*
	Bad usage.

# FILES

_/etc/delayq/outbox.env_
	Sets the variables for delayq-outbox.service.

_/usr/share/doc/delayq/docs/outbox.md_
	The SQL functions, and what they promise.

# SEE ALSO

*delayq*(1), *delayqd*(8)
