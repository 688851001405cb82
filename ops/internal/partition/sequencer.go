package partition

// maxSequencedSinks is the most partitions for which a writeSequencer helps: with more, each write is too short.
const maxSequencedSinks = 4

// A writeSequencer orders writes separately for each sink, so that one worker can write to the second sink while
// the next writes to the first. Element i receives the result of the latest ticket for sink i.
type writeSequencer []chan error

// A writeTicket is one worker's position in the write order of one sink.
type writeTicket struct{ previous, done chan error }

// appendTickets appends one ticket per sink. Workers must call it in input order, and must run every ticket.
func (r writeSequencer) appendTickets(tickets []writeTicket) []writeTicket {
	for i, previous := range r {
		r[i] = make(chan error, 1)
		tickets = append(tickets, writeTicket{previous, r[i]})
	}
	return tickets
}

// run waits for the previous ticket, and calls write unless err or the previous ticket's error is not nil.
func (b writeTicket) run(err error, write func() error) error {
	if b.previous != nil {
		if previousErr := <-b.previous; err == nil {
			err = previousErr
		}
	}
	if err == nil {
		err = write()
	}
	b.done <- err
	return err
}
