//go:build !amd64 || purego

package sortext

func prefetchKeys([]byte, []entry)  {}
func prefetchItems([]byte, []entry) {}
