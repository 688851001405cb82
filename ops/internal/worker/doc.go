// Package worker runs the blocks and rows of a source through concurrent workers, and writes their output
// in input order. It also has the key, column and field helpers that several operations share.
package worker
