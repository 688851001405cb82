package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

// PartitionOptions configure a PartitionRunner.
type PartitionOptions struct {
	Script         Script
	MaxConcurrency int // the limit on concurrent scripts; must be at least the number of open partitions
	Env            []string
	Table          *record.Table // the layout of the partitions
	MaxRecord      int
	OpenOutput     ops.OpenPart // opens the sink for each script's stdout
}

// A PartitionRunner runs one script process per partition. The first failure stops all of them.
type PartitionRunner struct {
	// Context is canceled at the first failure.
	Context context.Context

	options   PartitionOptions
	cancel    context.CancelCauseFunc
	outputs   *reader.SchemaUnifier
	semaphore chan struct{}

	mu      sync.Mutex
	running sync.WaitGroup
}

// NewPartitionRunner returns a runner that has not started any script.
func NewPartitionRunner(ctx context.Context, options PartitionOptions) *PartitionRunner {
	inputTable := *options.Table
	if !inputTable.IsSelfDescribing() {
		inputTable.Layout = inputTable.CSV()
		if inputTable.Header != nil {
			inputTable.Header = inputTable.FormatHeader(inputTable.AppendValue)
		}
	}
	r := &PartitionRunner{options: options, semaphore: make(chan struct{}, options.MaxConcurrency), outputs: &reader.SchemaUnifier{InputTable: &inputTable, MaxRecord: options.MaxRecord}}
	r.Context, r.cancel = context.WithCancelCause(ctx)
	return r
}

// Open starts the script for part, and returns a sink that writes to its stdin.
func (r *PartitionRunner) Open(part ops.Part) (ops.PartSink, error) {
	select {
	case r.semaphore <- struct{}{}:
	case <-r.Context.Done():
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := context.Cause(r.Context); err != nil {
		return nil, err
	}
	dst, err := r.options.OpenOutput(part)
	if err != nil {
		return nil, err
	}
	stdin, stdinWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer closePipes(stdin)
	output, stdout, err := r.outputs.NewPipe()
	if err != nil {
		closePipes(stdinWriter)
		return nil, err
	}
	defer closePipes(stdout)
	sink := &stdinSink{Writer: writer.NewStream(stdinWriter, writer.Options{}), pipe: stdinWriter}
	process, err := r.options.Script.Start(r.Context, stdin, stdout, r.buildEnvironment(part))
	if err != nil {
		closePipes(stdinWriter, output)
		return nil, fmt.Errorf("partition %s: %w", part.Name, err)
	}
	r.running.Go(func() {
		defer func() { <-r.semaphore }()
		defer closePipes(output)
		if err := r.collectOutput(part, process, output, dst); err != nil {
			// Close stdin only after the script has exited; otherwise it could treat the EOF as the end of its partition.
			r.cancel(err)
			process.Stop()
			closePipes(stdinWriter)
		}
	})
	return sink, nil
}

func closePipes(pipes ...*os.File) {
	for _, pipe := range pipes {
		_ = pipe.Close()
	}
}

func (r *PartitionRunner) buildEnvironment(part ops.Part) []string {
	partitionCount := ""
	if part.Count > 0 {
		partitionCount = strconv.Itoa(part.Count)
	}
	return append(slices.Clip(r.options.Env), "FF_PARTITION="+part.Name, "FF_PARTITIONS="+partitionCount, "FF_VALUE="+part.Value)
}

// collectOutput copies a script's output to dst, and closes dst if the script exits successfully.
func (r *PartitionRunner) collectOutput(part ops.Part, process *Process, output *os.File, dst ops.PartSink) error {
	// A background process of the script may keep output open, so cancellation must interrupt the read.
	defer context.AfterFunc(r.Context, func() { _ = output.SetReadDeadline(time.Now()) })()
	exitErr := make(chan error, 1)
	go func() {
		err := process.Wait()
		if err != nil {
			err = &record.Error{Cause: fmt.Sprintf("partition %s: the script failed (%v)", part.Name, err)}
			r.cancel(err)
		}
		exitErr <- err
	}()
	src, err := r.outputs.Open(r.Context, "the output of partition "+part.Name, output)
	if err == nil {
		_, err = ops.Copy{Threads: 1}.Run(r.Context, src, dst)
	}
	if err != nil && !errors.Is(err, reader.ErrTruncated) {
		return err
	}
	if err = cmp.Or(<-exitErr, err, context.Cause(r.Context)); err != nil {
		return err
	}
	process.Release()
	return dst.Close()
}

// Wait blocks until every script has exited, and returns the first failure. inputErr is the result of
// writing the partitions: if it is not nil, the scripts are stopped.
func (r *PartitionRunner) Wait(inputErr error) error {
	if inputErr != nil {
		r.cancel(inputErr)
	}
	r.running.Wait()
	err := context.Cause(r.Context)
	r.cancel(nil)
	return err
}

// Stop terminates every script and waits for them to exit.
func (r *PartitionRunner) Stop() {
	r.mu.Lock()
	r.cancel(context.Canceled)
	r.mu.Unlock()
	r.running.Wait()
}

// A stdinSink writes to a script's stdin. The script need not read all of it: only its exit status counts.
type stdinSink struct {
	*writer.Writer
	pipe *os.File
}

func ignoreClosedPipe(err error) error {
	if errors.Is(err, writer.ErrClosedPipe) {
		return nil
	}
	return err
}

func (f *stdinSink) Begin(t *record.Table) error { return ignoreClosedPipe(f.Writer.Begin(t)) }
func (f *stdinSink) Write(b *record.Block) error { return ignoreClosedPipe(f.Writer.Write(b)) }

func (f *stdinSink) Close() error {
	if err := ignoreClosedPipe(writer.Commit(f.Writer)); err != nil {
		return err
	}
	return f.pipe.Close()
}
