// Package fileutil has the file system primitives that the other file packages share: path resolution,
// opening, syncing, renaming, preallocation and permissions, with fallbacks for file systems that lack them.
package fileutil
