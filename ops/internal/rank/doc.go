// Package rank implements ops.Rank, with one bounded heap per group.
package rank
