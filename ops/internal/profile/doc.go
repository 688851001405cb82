// Package profile implements ops.Profile: it computes per-column statistics and infers types from every row.
package profile
