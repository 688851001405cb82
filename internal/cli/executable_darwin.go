package cli

// releaseExecutablePages does nothing on this platform.
func releaseExecutablePages() {}
