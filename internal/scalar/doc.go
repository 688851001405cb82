// Package scalar classifies and parses field values: numbers in any locale, with or without units, and dates,
// durations and identifiers. It infers each column's [ValueFormat] from the table's sample, so that sort
// keys, expressions and writers interpret a column in the same way.
package scalar
