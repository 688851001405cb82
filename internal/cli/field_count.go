package cli

// A FieldCountCheck selects when the inputs reject a record with the wrong number of fields. Targets always
// reject one, but after a sort only the input knows its file and line.
type FieldCountCheck int

const (
	// CheckForOpenTargets checks if a target is open when the input is opened.
	CheckForOpenTargets FieldCountCheck = iota
	// CheckAlways is for a command that opens its targets later.
	CheckAlways
	// CheckDownstream is for a command whose operation, script or targets do the check.
	CheckDownstream
)

// AllowsRagged reports whether --allow-ragged is set.
func (s *Session) AllowsRagged() bool { return s.flags.target.AllowRagged }

// NeedsFieldCount reports whether the inputs or a router's body must check the number of fields.
func (s *Session) NeedsFieldCount() bool {
	return s.FieldCountCheck == CheckAlways || s.FieldCountCheck == CheckForOpenTargets && s.Targets.NeedsFieldCount()
}
