#!/bin/sh
set -eu
export LC_ALL=C TZ
whole='instant 1803936615000000'

row() {
    expected=$1
    shift
    printf '%s\t%s\n' "$expected" "$(date -d @1803936615.25 "$@")"
}

for TZ in UTC Europe/Paris America/St_Johns; do
    row "$whole" -R
    row "$whole" -Iseconds
    row "$whole" --rfc-3339=seconds
    row "$whole" '+%F %T %z'
    row 'instant 1803936600000000' -Iminutes
    row 'instant 1803936615250000' -Ins
    row 'instant 1803936615250000' --rfc-3339=ns
    row 'instant 1803936615250000' +@%s%Nns
    row '*needs a time of day*' -I
    row '*write @1803936615' +%s
done
row '*is an abbreviation*'
row "$whole" -u
row "$whole" -u '+%a %b %e %r %Z %Y' # in the locale en_US
row '*write 2027-03-01T21:30:15Z' -u +%Y%m%dT%H%M%SZ
