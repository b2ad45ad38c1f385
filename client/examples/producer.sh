#!/usr/bin/env bash
# Put one job: producer.sh QUEUE ID WHEN < payload
set -euo pipefail
fail() { printf '%s\n' "$1" >&2 && exit 1; }

(($# == 3)) || fail "usage: producer.sh QUEUE ID WHEN < payload"
# A space or a line end in a word would change the command, or start a second one.
for word; do
    [[ $word && $word != *[[:cntrl:]\ \"]* ]] ||
        fail "QUEUE, ID and WHEN must each be one word, without quotes"
done

# A shell variable cannot hold a NUL, so the payload stays in a file.
payload=$(mktemp)
trap 'rm -f "$payload"' EXIT
cat >"$payload"

server=${DELAYQ_SERVER:-127.0.0.1:7733}
host=${server%:*}
exec 3<>"/dev/tcp/${host//[][]/}/${server##*:}"
# With bytes=, the payload can be anything at all.
printf 'PUT %s id=%s bytes=%d %s\r\n' "$1" "$2" "$(wc -c <"$payload")" "$3" >&3
cat "$payload" >&3
printf '\r\n' >&3

read -r -t 10 reply <&3 ||
    fail "no reply: the job may or may not be stored; put it again with the same id"
reply=${reply%$'\r'}
# EXISTS means that an earlier try got through. A fourth word says how that job has ended.
[[ $reply == "OK "* || $reply == "EXISTS "* ]] || fail "$reply"
printf '%s\n' "$reply"
