// Package join implements ops.Join and ops.Lookup: an in-memory hash join, a partitioned hash join that
// spills, a merge join, and a tree index for range conditions, with the lookup-cache file format.
//
// The stream is the probe side, whose order the output follows. The master is the build side: the second
// input of a join, or the table of a lookup.
package join
