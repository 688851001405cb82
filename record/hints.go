package record

// Hints override detection. The zero value detects everything.
type Hints struct {
	Delimiter byte
	Lines     bool
	Header    HeaderChoice
	NoTitle   bool // the first row is known to be the header or a record
}
