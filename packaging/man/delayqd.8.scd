delayqd(8)

# NAME

delayqd - durable delay queue daemon

# SYNOPSIS

*delayqd* [_OPTION_]...

# DESCRIPTION

*delayqd* stores jobs, and hands each to a subscriber or to a webhook when it
falls due. A job is on disk before it is acknowledged, and is delivered at least
once and never early.

It runs in the foreground and logs to stderr. Clients speak a line protocol:
try *delayq*(1), or connect with *nc*(1) and type HELP.

# OPTIONS

@OPTIONS@

# SIGNALS

*SIGTERM*, *SIGINT*
	Finish what is under way, and stop. A second one cuts the wait short.

*SIGHUP*
	Read the config file, tokens, certificates and secrets again. If anything is
	wrong, the old settings stay.

# EXIT STATUS

*0*
	A clean stop, or the work was done and the data is whole.

*1*
	The daemon could not start or go on; or the data folder is damaged; or a
	salvage was written, with losses.

*2*
	A bad option or config file.

*3*
	A backup, check or salvage could not be done.

# FILES

_/etc/delayq/delayqd.conf_
	The config file of delayqd.service.

_/var/lib/delayq_
	Its data folder.

_/usr/share/doc/delayq/docs_
	The manual. Start with operations.md and protocol.md.

# EXAMPLES

Back up a running service:

```
delayqd --data /var/lib/delayq --backup /var/backups/delayq/monday
```

# SEE ALSO

*delayq*(1), *systemctl*(1)
