// Package sortkey encodes records as byte strings whose lexicographic order is the order of a list of
// [record.Key] values. Sorting, grouping and joining then need only compare bytes.
package sortkey
