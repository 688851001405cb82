package ops

import (
	"context"

	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/ops/internal/join"
	"github.com/ffkit/ffkit/ops/internal/spill"
	"github.com/ffkit/ffkit/record"
)

// A Policy selects the result of a lookup that matches several rows.
type Policy string

// The policies. First and last refer to the order of the table.
const (
	RejectConflict = Policy(join.RejectConflict) // "error": reject the record, unless the rows return the same values
	TakeFirst      = Policy(join.TakeFirst)      // "first"
	TakeLast       = Policy(join.TakeLast)       // "last"
)

// Lookup appends to each record the values of the one row of Table that matches it. A null key matches a null.
type Lookup struct {
	Resources
	expr.Scope
	Table     record.Source
	Keys      []record.Key
	TableKeys []record.Key // if the table's key columns have different names
	On        *expr.Node   // comparisons that must be true in addition to the keys; may be nil
	Return    []string     // the table's columns to append; empty means all non-key columns

	Default      string // the value of each appended column if no row matches
	RequireMatch bool   // a record with no match is a bad row
	OnMultiple   Policy // empty means RejectConflict

	// Cache, if not nil, stores the table's index between runs. Run prepares any new index for its Commit.
	Cache *LookupCache
}

// Run looks up the records of src, and writes them to dst.
func (l Lookup) Run(ctx context.Context, src record.Source, dst record.Sink) (Result, error) {
	return newResult(l.newConfig().Run(ctx, src, dst))
}

// Estimate implements [Estimator]. It reads Table, to which totalRows refers.
func (l Lookup) Estimate(ctx context.Context, src record.Source, totalRows int64) (int64, error) {
	return l.newConfig().Estimate(ctx, src, totalRows)
}

func (l Lookup) newConfig() join.LookupConfig {
	config := join.LookupConfig{
		Resources: spill.Resources(l.Resources), Scope: l.Scope, Table: l.Table, Keys: l.Keys, TableKeys: l.TableKeys,
		On: l.On, Return: l.Return, Default: l.Default, RequireMatch: l.RequireMatch, OnMultiple: join.Policy(l.OnMultiple),
	}
	if c := l.Cache; c != nil {
		c.file.Path = c.Path
		c.file.Stamp = c.Stamp
		c.file.Access = c.Access
		config.Cache = &c.file
	}
	return config
}

// A LookupCache stores the index of a lookup's table in a file. The file is only ever replaced atomically, so
// any number of runs may use it at once. The checksum of each node is verified as it is read.
type LookupCache struct {
	Path string
	// Stamp must change whenever the table's content or its reader options change.
	Stamp string
	// Access, if set, limits the permissions of a new file.
	Access *fileutil.AccessLimit

	file join.CacheFile
}

// Commit replaces the file, if a successful run built a new index.
func (c *LookupCache) Commit() error { return c.file.Commit() }

// Close discards any uncommitted index.
func (c *LookupCache) Close() { c.file.Close() }
