package testserver

import "os"

// finishDownload applies DeleteAfterDownload to a file. Open descriptors can still read it.
func (c Config) finishDownload(name string) {
	if c.DeleteAfterDownload {
		_ = os.Remove(name) // the test detects a file that remains
	}
}
