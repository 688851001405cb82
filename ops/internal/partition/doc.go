// Package partition implements ops.Partition: it splits a source into any number of sinks, of which only
// a limited number are open at once.
package partition
