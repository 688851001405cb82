//go:build !linux

package drop

// writerDetector detects no writer, because only Linux has leases, /proc and close events.
type writerDetector struct{}

func (*writerDetector) isOpenForWriting(string) bool { return false }
func (*writerDetector) watchEvents(string) func()    { return func() {} }
