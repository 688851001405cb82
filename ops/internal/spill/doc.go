// Package spill keeps an operation within its cache size. It provides buffers and sorters that overflow to
// work files, the encodings of their contents, and memory estimation.
package spill
