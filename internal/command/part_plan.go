package command

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/internal/parallel"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

const (
	maxPartitions = 1_000_000
	// maxPartitionScripts limits the number of partitions with --each, since all their scripts may run at once.
	maxPartitionScripts = 1024
	// maxOpenPartitions keeps the buffers of open partitions within a few MiB.
	maxOpenPartitions = 64
	// maxOpenCompressedPartitions is the same limit for compressed or remote targets, which have larger buffers.
	maxOpenCompressedPartitions = 4
	// descriptorsPerScript counts a running script's two pipes, its process handle and its target.
	descriptorsPerScript = 4
	// maxOpenValueScripts limits the open scripts of --by value, so that they fit in ulimit -n 32.
	maxOpenValueScripts = 4
)

// A partitionPlan holds the validated flags of ffpart, and the operations built from them.
type partitionPlan struct {
	partitionOptions
	session         *cli.Session
	partition       ops.Partition
	collect         ops.Collect
	script          job.Script
	written         writtenPartitions
	scriptCount     int   // number of scripts that run concurrently
	scriptCacheSize int64 // bytes of cache for all scripts together
}

// partitionSchemeFlags lists the flags that each scheme accepts. A name that ends in ! is required.
var partitionSchemeFlags = map[string][]string{
	string(ops.RoundRobin): {"partitions"},
	string(ops.Hash):       {"partitions", "key!"},
	string(ops.Range):      {"key!", "bounds!"},
	string(ops.Value):      {"key!"},
	string(ops.Rows):       {"size!"},
	string(ops.Bytes):      {"size!"},
	passThroughScheme:      {"partitions"},
}

func (o partitionOptions) buildPlan(s *cli.Session) (*partitionPlan, error) {
	p := &partitionPlan{partitionOptions: o, session: s}
	for _, step := range []func() error{p.checkScheme, p.checkOutputs, p.parseSizes} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	p.allocateResources()
	return p, nil
}

func (p *partitionPlan) checkScheme() error {
	acceptedFlags, ok := partitionSchemeFlags[p.scheme]
	if !ok {
		return cli.NewUsageError(fmt.Sprintf("no scheme %q", p.scheme), "--by takes round-robin, hash, range, value, rows, bytes or pass-through")
	}
	if p.mergeMode == string(ops.Sorted) && len(p.mergeKeys) == 0 {
		acceptedFlags = append(slices.Clone(acceptedFlags), "key")
		p.mergeKeys = p.keys
	}
	for _, flag := range []string{"partitions", "key", "bounds", "size"} {
		switch required, isSet := slices.Contains(acceptedFlags, flag+"!"), p.session.HasFlag(flag); {
		case required && !isSet:
			return cli.NewUsageError(fmt.Sprintf("--by %s needs --%s", p.scheme, flag), "")
		case isSet && !required && !slices.Contains(acceptedFlags, flag) && (flag != "partitions" || p.scheme != string(ops.Range)):
			return cli.NewUsageError(fmt.Sprintf("--by %s does not take --%s", p.scheme, flag), "ffpart --help says what each scheme takes")
		}
	}
	return nil
}

func (p *partitionPlan) checkOutputs() (err error) {
	if err := cmp.Or(p.session.RequireFlag("to", "remove-stale"), p.session.CheckExclusive("append", "remove-stale")); err != nil {
		return err
	}
	if p.mergeMode == "" && p.targetPattern == "" && (p.scriptText != "" || p.session.HasFlag("output")) {
		p.mergeMode = string(ops.Sequential)
	}
	switch {
	case p.mergeMode == "" && p.targetPattern == "":
		return cli.NewUsageError("the partitions have nowhere to go", "give --to 'part-{}.csv', --each or --merge")
	case !slices.Contains([]string{"", listMergeMode, string(ops.Sequential), string(ops.Concurrent), string(ops.Sorted)}, p.mergeMode):
		return cli.NewUsageError(fmt.Sprintf("no merge %q", p.mergeMode), "--merge takes sequential, concurrent, sorted or list")
	case p.targetPattern != "" && !cli.HasPlaceholder(p.targetPattern):
		return cli.NewUsageError("--to has no {} in its path, so every partition would be the same file", "write it as 'part-{}.csv'")
	case p.mergeMode == "" && p.session.HasFlag("output"):
		return cli.NewUsageError("with --to, --output needs --merge", "")
	case p.mergeMode == listMergeMode && p.targetPattern == "":
		return cli.NewUsageError("--merge list needs --to", "")
	case p.mergeMode == string(ops.Sorted) && len(p.mergeKeys) == 0:
		return cli.NewUsageError("--merge sorted needs --merge-key or --key", "")
	case p.mergeMode != string(ops.Sorted) && len(p.mergeKeys) > 0:
		return cli.NewUsageError("--merge-key needs --merge sorted", "")
	case p.scriptText != "":
		p.script, err = job.Parse("--each", p.scriptText)
	}
	return err
}

func (p *partitionPlan) parseSizes() error {
	part := &p.partition
	part.By = ops.Scheme(p.scheme)
	part.N = parallel.ResolveThreads(int(p.partitionCount))
	part.Keys = p.keys
	switch part.By {
	case ops.Range:
		part.Bounds = record.NewTable(record.Layout{Delimiter: ','}, []byte(p.bounds+"\n")).Columns
		part.N = len(part.Bounds) + 1
		if part.N == 1 || p.partitionCount != 0 && int(p.partitionCount) != part.N {
			return cli.NewUsageError(fmt.Sprintf("--bounds %s makes %d partitions", p.bounds, part.N), "give one bound fewer than partitions, and no -n")
		}
	case ops.Rows:
		var err error
		part.Size, err = strconv.ParseInt(strings.TrimSpace(p.size), 10, 64)
		if err != nil || part.Size < 1 {
			return cli.NewUsageError(fmt.Sprintf("--size %q: expected a number of rows, such as 1000000", p.size), "")
		}
	case ops.Bytes:
		if writer.HasFormatExtension(p.targetPattern) && p.scriptText == "" {
			return cli.NewUsageError("--by bytes counts the bytes of the stream, and JSON Lines targets are larger", "use --by rows")
		}
		if p.session.ReformatsRecords() && p.scriptText == "" {
			return cli.NewUsageError("--by bytes counts the bytes of the stream, and these flags give the targets others", "use --by rows")
		}
		if err := (*cli.Size)(&part.Size).Set(p.size); err != nil {
			return cli.NewUsageError(fmt.Sprintf("--size %q: %v", p.size, err), "")
		}
	}
	limit := maxPartitions
	if p.scriptText != "" {
		limit = maxPartitionScripts
	}
	if p.session.HasFlag("partitions") && p.partitionCount == 0 || part.N > limit {
		return cli.NewUsageError(fmt.Sprintf("the number of partitions must be from 1 to %d", limit), "")
	}
	return nil
}

// allocateResources sets how many partitions are open at once, and divides the cache among the
// partitioner, the scripts and the merge.
func (p *partitionPlan) allocateResources() {
	part := &p.partition
	isNumbered := part.By != ops.Value
	if p.scriptText != "" && p.partitionCount == 0 && part.By != ops.Range {
		part.N = min(part.N, max(cli.CountSpareDescriptors()/descriptorsPerScript, 1))
	}
	p.scriptCount = part.N
	switch {
	case p.scriptText != "" && isNumbered:
		part.MaxOpen = part.N
	case p.scriptText != "":
		part.MaxOpen, p.scriptCount = maxOpenValueScripts, max(part.N, maxOpenValueScripts)
		if writer.IsCompressed(p.targetPattern) || p.session.IsURL(p.targetPattern) {
			p.scriptCount = maxOpenValueScripts
		}
	case writer.IsCompressed(p.targetPattern) || p.session.IsURL(p.targetPattern):
		part.MaxOpen = maxOpenCompressedPartitions
	case isNumbered:
		part.MaxOpen = min(max(cli.CountSpareDescriptors()-4, ops.DefaultMaxOpen), maxOpenPartitions)
	default:
		// The order in which values are opened determines their numbers and names, so this limit must not depend on the machine.
		part.MaxOpen = ops.DefaultMaxOpen
	}

	resources := p.session.CachingResources()
	buffersMerge := p.mergeMode == string(ops.Sequential) || p.mergeMode == string(ops.Sorted)
	if p.scriptText != "" {
		p.scriptCacheSize = resources.CacheSize
		if buffersMerge || !isNumbered {
			resources.CacheSize /= 4
			p.scriptCacheSize -= resources.CacheSize
		}
	}
	if buffersMerge {
		resources.CacheSize /= 2
	}
	resources.CacheSize = max(resources.CacheSize, 1)
	part.Resources = resources
	p.collect = ops.Collect{Resources: resources, Mode: ops.MergeMode(p.mergeMode), Keys: p.mergeKeys}
}
