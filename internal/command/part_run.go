package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/job"
	"github.com/ffkit/ffkit/internal/parallel"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// partitionOutputs holds the destinations of each partition, or of its script's output.
type partitionOutputs struct {
	*partitionPlan
	collector *ops.Collector
	list      *cli.TargetList
}

func (p *partitionPlan) run() (err error) {
	s := p.session
	out := partitionOutputs{partitionPlan: p}
	if p.targetPattern != "" {
		s.DeclareTargetPattern(p.targetPattern, p.scheme != string(ops.Value))
	}
	if p.mergeMode == listMergeMode {
		out.list, err = s.OpenTargetList(p.targetPattern)
	} else if p.mergeMode != "" {
		var dst record.Sink
		dst, err = s.OpenOutput()
		out.collector = p.collect.Start(s.Context, dst)
		defer out.collector.Close()
	}
	if err != nil {
		return err
	}
	if p.scriptText != "" {
		s.FieldCountCheck = cli.CheckDownstream
	} else if p.targetPattern != "" {
		s.FieldCountCheck = cli.CheckAlways
	}
	src, parts, err := p.openInput()
	if err != nil {
		return err
	}
	if out.collector != nil {
		out.collector.Source = src.Table()
	}
	if src.Table().IsEmpty() {
		// An empty input starts no script.
		p.scriptText = ""
		if p.targetPattern != "" {
			err = s.CheckEmptyAllowed(p.targetPattern)
		}
	}
	if err == nil {
		s.Result, err = out.writePartitions(src, parts)
	}
	if err == nil {
		err = p.removeStalePartitions()
	}
	if err != nil || out.collector == nil {
		return err
	}
	merged, err := out.collector.Prepare()
	s.Result.Spilled += merged.Spilled
	return err
}

// openInput opens the operands. For the pass-through scheme, it also returns them as parts.
func (p *partitionPlan) openInput() (*reader.Reader, *reader.Parts, error) {
	if p.scheme != passThroughScheme {
		src, err := p.session.OpenInput()
		return src, nil, err
	}
	src, err := p.session.OpenInputParts()
	if err != nil {
		return nil, nil, err
	}
	parts, err := src.SplitBySize(p.partition.N)
	if parts != nil || err != nil {
		return src, parts, err
	}
	parts = src.SplitByFile()
	if parts.Len() == 1 && p.partitionCount > 1 && !src.Table().IsEmpty() {
		err = cli.NewUsageError("only a plain local file with no footer can be split into slices", "split a pipe, a URL or a compressed file with --by round-robin")
	}
	return src, parts, err
}

// writePartitions distributes src, or parts if it is not nil, to the scripts or directly to the outputs.
func (o partitionOutputs) writePartitions(src record.Source, parts *reader.Parts) (result ops.Result, err error) {
	concurrency := o.scriptCount
	ctx := o.session.Context
	open := ops.OpenPart(o.openPartition)
	switch {
	case parts != nil && o.scriptText != "":
		concurrency = min(concurrency, parts.Len())
	case parts != nil && parts.HasRemote():
		concurrency = cli.MaxRemoteTransfers
	case parts != nil:
		concurrency = min(parallel.ResolveThreads(o.partition.Threads), ops.DefaultMaxOpen/2)
	}
	if o.scriptText != "" {
		runner := o.startScripts(ctx, src.Table(), concurrency)
		defer o.session.SetStopFunc(runner.Stop)()
		defer func() { err = addPartitionLimitHint(runner.Wait(err), concurrency) }()
		ctx, open = runner.Context, runner.Open
	}
	if parts != nil {
		return ops.PassThrough{MaxOpen: concurrency}.Run(ctx, parts, open)
	}
	opened := false
	result, err = o.partition.Run(ctx, src, func(part ops.Part) (ops.PartSink, error) {
		opened = true
		return open(part)
	})
	if err != nil || opened || o.collector == nil || src.Table().IsEmpty() {
		return result, err
	}
	// An input without records has no values and so no partitions, but the merge still needs the header that the script outputs.
	sink, err := open(headerOnlyPartition)
	if err == nil {
		err = sink.Begin(src.Table())
	}
	if err != nil {
		return result, err
	}
	return result, sink.Close()
}

// headerOnlyPartition is written to no file. No value can produce its name.
var headerOnlyPartition = ops.Part{Number: 1, Name: "%none"}

// addPartitionLimitHint adds a hint to err if the open file limit was reached.
func addPartitionLimitHint(err error, scriptCount int) error {
	if !errors.Is(err, syscall.EMFILE) {
		return err
	}
	return &record.Error{Cause: err.Error(), Hint: fmt.Sprintf("%d scripts run at once; make fewer partitions, or raise ulimit -n", scriptCount)}
}

func (o partitionOutputs) startScripts(ctx context.Context, t *record.Table, concurrency int) *job.PartitionRunner {
	return job.NewPartitionRunner(ctx, job.PartitionOptions{
		Script: o.script, MaxConcurrency: concurrency, Table: t, MaxRecord: o.session.MaxRecord(), OpenOutput: o.openPartition,
		Env: cli.BuildChildEnv(o.scriptCacheSize/int64(concurrency), o.partition.WorkDir),
	})
}

func (o partitionOutputs) openPartition(part ops.Part) (ops.PartSink, error) {
	sink := &partitionTee{}
	if o.targetPattern != "" && part != headerOnlyPartition {
		w, err := o.session.Targets.CreatePart(o.targetPattern, part.Name)
		if err != nil {
			return nil, err
		}
		o.trackPartition(part)
		// A script may produce no output for its partition.
		if o.scriptText != "" {
			w.AllowEmpty()
		}
		sink.sinks = append(sink.sinks, w)
		sink.close = func() error { return o.session.Targets.Close(w) }
	}
	if o.collector != nil {
		sink.sinks = append(sink.sinks, o.collector.Sink(part))
	}
	if o.list != nil {
		return sink, o.list.Add(part.Name)
	}
	return sink, nil
}

// A partitionTee writes a partition to its file, to the merge, or to both.
type partitionTee struct {
	sinks []record.Sink
	close func() error
}

func (t *partitionTee) Begin(table *record.Table) (err error) {
	for _, sink := range t.sinks {
		err = cmp.Or(err, sink.Begin(table))
	}
	return err
}

func (t *partitionTee) Write(b *record.Block) (err error) {
	for _, sink := range t.sinks {
		err = cmp.Or(err, sink.Write(b))
	}
	return err
}

func (t *partitionTee) Close() error {
	if t.close == nil {
		return nil
	}
	return t.close()
}
