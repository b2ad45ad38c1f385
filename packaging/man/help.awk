# Turns the help of delayq or delayqd into scdoc.

function escaped(text) {
    gsub(/[\\*_]/, "\\\\&", text)
    return text
}

# Each paragraph is one line, so that no wrapped word starts a line and passes for markup.
function add_prose(indent, text) {
    sub(/^ +/, "", text)
    prose = (prose == "" ? indent : prose " ") escaped(text)
}

function end_block() {
    if (prose != "")
        print prose
    if (in_examples)
        print "```\n"
    prose = ""
    in_examples = 0
}

/^Usage: / { print "\n## " substr($0, 8); next }
/^Options:$/ { next }
/^Examples:$/ { print "Examples:\n\n```"; in_examples = 1; next }
/^$/ { end_block(); print; next }

in_examples {
    gsub(/\\/, "&&")
    print
    next
}

# An option or a key, and perhaps the start of its description.
/^  [^ ]/ || /^      --/ {
    end_block()
    sub(/^ +/, "")
    gap = index($0, "  ")
    print "\n*" escaped(gap ? substr($0, 1, gap - 1) : $0) "*"
    if (gap)
        add_prose("\t", substr($0, gap))
    next
}

{ add_prose(/^ / ? "\t" : "", $0) }
END { end_block() }
