package delayq

import (
	"hash/maphash"
	"log"
	"strings"
)

const tagsPerCommandMax = 256

var ack, release, touch = answer{verb: "ACK"}, answer{verb: "RELEASE"}, answer{verb: "TOUCH"}

// firing is what two deliveries of one firing have in common. The payload counts too, since a job
// can be replaced by one with the same due time.
type firing struct {
	queue, id string
	dueMs     int64
	payload   uint64
}

// lease is named by its tag while that is good, and then by its receipt, which outlives the
// connection, a restart and a handover.
type lease struct {
	firing     firing
	job        *Job
	latest     *Job // the firing's last delivery, which has the receipt to answer
	tag        string
	link       int // the connection that the tag is of
	isStarted  bool
	isAnswered bool
}

type owed struct {
	lease  *lease
	answer answer
}

type sender func(line string, onReply func(outcome))

// leases is the jobs that a worker holds, from their delivery until the daemon has their answers.
// It does no I/O.
type leases struct {
	logger      *log.Logger
	seed        maphash.Seed
	isStopping  bool
	link        int
	held        map[firing]*lease // running or waiting
	detached    map[*lease]bool   // running and held by receipt, which no prefetch counts
	running     int
	unconfirmed int
	// Handlers that outlived a connection still take up room, so its successor's jobs may wait.
	waiting []*lease
	unsent  map[answer][]*lease
	refused []owed
}

func newLeases(logger *log.Logger) *leases {
	return &leases{
		logger: logger, seed: maphash.MakeSeed(),
		held: map[firing]*lease{}, detached: map[*lease]bool{}, unsent: map[answer][]*lease{},
	}
}

func (l *leases) hasTag(each *lease) bool { return each.tag != "" && each.link == l.link }

func (l *leases) add(tag string, job *Job) {
	key := firing{job.Queue, job.ID, job.Due.UnixMilli(), maphash.Bytes(l.seed, job.Payload)}
	if held := l.held[key]; held != nil {
		if earlier := *held; l.hasTag(held) {
			l.owe(&earlier, release)
		}
		held.tag, held.link, held.latest = tag, l.link, job
		delete(l.detached, held)
		return
	}
	added := &lease{firing: key, job: job, latest: job, tag: tag, link: l.link}
	l.held[key] = added
	if l.waiting = append(l.waiting, added); l.isStopping {
		l.releaseWaiting()
	}
}

func (l *leases) canStart(concurrency int) bool { return len(l.waiting) > 0 && l.running < concurrency }

// start returns the next job if there is room for it, or else nil.
func (l *leases) start(concurrency int) *lease {
	for l.canStart(concurrency) {
		next := l.waiting[0]
		if l.waiting = l.waiting[1:]; !next.isAnswered {
			next.isStarted = true
			l.running++
			return next
		}
	}
	return nil
}

// answer counts only the first time: a handler may return after its timeout.
func (l *leases) answer(each *lease, with answer) bool {
	if each.isAnswered {
		return false
	}
	each.isAnswered = true
	if each.isStarted {
		l.running--
	}
	delete(l.held, each.firing)
	delete(l.detached, each)
	l.owe(each, with)
	return true
}

func (l *leases) owe(each *lease, with answer) {
	l.unconfirmed++
	l.unsent[with] = append(l.unsent[with], each)
}

func (l *leases) releaseWaiting() {
	for _, each := range l.waiting {
		l.answer(each, release)
	}
	l.waiting = nil
}

func (l *leases) disconnect() {
	l.releaseWaiting()
	l.link++
	for _, each := range l.held {
		l.detached[each] = true
	}
}

func (l *leases) flush(send sender) {
	for with, all := range l.unsent {
		l.send(send, with, all)
		delete(l.unsent, with)
	}
}

// renew also sends the answers again that the daemon could not take.
func (l *leases) renew(send sender) {
	for _, each := range l.refused {
		l.unsent[each.answer] = append(l.unsent[each.answer], each.lease)
	}
	l.refused = nil
	l.flush(send)
	all := make([]*lease, 0, len(l.held))
	for _, each := range l.held {
		all = append(all, each)
	}
	l.send(send, touch, all)
}

func (l *leases) send(send sender, with answer, all []*lease) {
	sendFor := func(named []*lease, names []string) {
		send(with.verb+" "+strings.Join(names, " ")+" "+with.words, func(result outcome) {
			ended := setOf(strings.Fields(result.reply)...)
			for i, each := range named {
				l.confirm(each, with, names[i], result, result.reply == "NOT_FOUND" || ended[names[i]])
			}
		})
	}
	var tagged []*lease
	var tags []string
	for i, each := range all {
		if l.hasTag(each) {
			tagged, tags = append(tagged, each), append(tags, each.tag)
		} else if receipt := each.latest.Meta().Receipt; receipt != "" {
			sendFor(all[i:i+1], []string{receipt})
		} else if with != touch {
			l.unconfirmed--
		}
		if len(tags) == tagsPerCommandMax || len(tags) > 0 && (with.verb == "NACK" || i == len(all)-1) {
			sendFor(tagged, tags)
			tagged, tags = nil, nil
		}
	}
}

func (l *leases) confirm(each *lease, with answer, name string, result outcome, hasEnded bool) {
	isTagOver := hasEnded && name == each.tag
	if isTagOver {
		each.tag = ""
	}
	if with == touch {
		if isTagOver && !each.isStarted {
			l.answer(each, release)
		} else if isTagOver && !each.isAnswered {
			l.detached[each] = true
		} else if hasEnded && name == each.latest.Meta().Receipt {
			delete(l.detached, each)
		}
		return
	}
	l.unconfirmed--
	switch {
	case isTagOver:
		l.owe(each, with)
	case result.err != nil && isPassing(result.err):
		l.unconfirmed++
		l.refused = append(l.refused, owed{each, with})
	case result.err != nil && with.words != "" && !strings.HasPrefix(with.words, "reason="):
		// Such as a delay that is out of range. The job must not keep its slot.
		l.owe(each, answer{"NACK", reason(result.err)})
	case (result.err != nil || hasEnded) && with != release:
		if result.err == nil {
			result.err = ErrNotFound
		}
		l.logger.Printf("delayq: job %s of queue %s may be delivered again: %v", each.firing.id, each.firing.queue, result.err)
	}
}
