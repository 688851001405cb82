package ops

import (
	"context"
	"regexp"

	"github.com/ffkit/ffkit/record"
)

// A Section is the header or footer of each input: the first or last Rows records, or those that match Match.
type Section struct {
	Rows  int
	Match *regexp.Regexp // if set, Rows is ignored
	To    record.Sink    // nil if there is no such section
}

// Route sends the header and footer of each input to their own sinks, and the body to one sink or
// alternately to two. It buffers no more than the footer.
type Route struct {
	Resources
	Header, Footer Section
	// Odd receives body records 1, 3, 5 and so on, and Even the others. If Even is nil, Odd receives all.
	Odd, Even record.Sink
	// Verbatim makes the body exactly the rows between header and footer. Otherwise the body is a table,
	// which starts with the column names even if they were also written to Header.
	Verbatim bool
	// OmitNames omits the column names from the body if they were written to Header.
	OmitNames bool
	// TrustNames treats the table's header as column names, even if it contains numbers.
	TrustNames bool
	// AllowRagged permits body records with the wrong number of fields.
	AllowRagged bool
}

// Run routes src. If there is a header or a footer, src must supply every row, as a verbatim reader does.
func (r Route) Run(ctx context.Context, src record.Source) (Result, error) {
	if r.Header.To == nil && r.Footer.To == nil {
		return r.writeBody(ctx, src)
	}
	body, err := r.newSectionSplitter(src)
	if err != nil {
		return Result{}, err
	}
	result, err := r.writeBody(ctx, body)
	result.BodyRecords = body.bodyRecordCount
	return result, err
}

func (r Route) writeBody(ctx context.Context, src record.Source) (Result, error) {
	if r.Even == nil {
		return Copy{Resources: r.Resources}.Run(ctx, src, r.Odd)
	}
	alternating := Partition{Resources: r.Resources, By: RoundRobin, N: 2}
	return alternating.Run(ctx, src, func(part Part) (PartSink, error) {
		return nopCloserSink{[]record.Sink{r.Odd, r.Even}[part.Number-1]}, nil
	})
}
