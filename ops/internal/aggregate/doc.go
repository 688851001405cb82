// Package aggregate implements ops.Aggregate: hash aggregation that spills by partition, and the totals
// file format of incremental runs.
//
// A group is identified by its encoded key. Its label is the original key values, one frame each. An item is
// a serialized group: its label, followed by the partial state of each accumulator.
package aggregate
