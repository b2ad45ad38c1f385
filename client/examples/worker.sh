#!/usr/bin/env bash
# Work on a queue's jobs as they fall due: worker.sh QUEUE
set -euo pipefail
fail() { printf '%s\n' "$1" >&2 && exit 1; }

# Your work goes here: the id is $1, and the payload is on stdin. Return non-zero if it failed.
# A job can come twice, so make it safe to repeat.
work() {
    printf '%s ' "$1" && cat && echo
}
# Remove this check along with the printing above.
[[ ! -p /dev/stdout ]] ||
    fail "stdout is a pipe, which loses the jobs that are not read; use: delayq sub QUEUE"

[[ $# == 1 && $1 && $1 != *[[:cntrl:]\ ]* ]] || fail "usage: worker.sh QUEUE"

# A shell variable cannot hold a NUL, so the payload goes through a file.
payload=$(mktemp)
trap 'rm -f "$payload"' EXIT

server=${DELAYQ_SERVER:-127.0.0.1:7733}
host=${server%:*}
exec 3<>"/dev/tcp/${host//[][]/}/${server##*:}"
# The lease must outlast the work, or the job is delivered again.
printf 'SUB %s lease=5m\r\n' "$1" >&3

while read -r line <&3; do
    line=${line%$'\r'}
    [[ $line != "ERR "* ]] || fail "$line"
    [[ $line == "JOB "* ]] || continue # the reply to SUB, ACK or NACK
    read -r _ tag _queue id _due_ms _attempt size <<<"$line"
    head -c "$size" <&3 >"$payload" # GNU head reads no further than it is told to.
    read -r _ <&3 || break          # cut off: never work on part of a payload
    if work "$id" <"$payload" 3>&-; then
        printf 'ACK %s\r\n' "$tag" >&3 # only now, so that a crash loses nothing
    else
        printf 'job %s failed\n' "$id" >&2
        printf 'NACK %s\r\n' "$tag" >&3
    fi
done
fail "the daemon closed the connection"
