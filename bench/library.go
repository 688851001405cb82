package main

import (
	"context"
	"os"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

const libraryArgument = "library"

// A libraryProgram runs a survey job through the Go API, with default options. It runs in a separate
// process, and panics on any error.
type libraryProgram struct {
	ctx          context.Context
	inputs       []string
	readOptions  reader.Options
	writeOptions writer.Options
	targets      *writer.Group
}

// An operation is any operation of ops with one source and one sink.
type operation interface {
	Run(ctx context.Context, src record.Source, dst record.Sink) (ops.Result, error)
}

func panicOnError(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	panicOnError(err)
	return value
}

// runLibraryJob runs libraryJobs[name] on inputs.
func runLibraryJob(name string, inputs []string) error {
	p := &libraryProgram{ctx: context.Background(), inputs: inputs}
	libraryJobs[name](p)
	if err := p.getTargets().Prepare(); err != nil {
		return err
	}
	return p.getTargets().Commit()
}

func (p *libraryProgram) getTargets() *writer.Group {
	if p.targets == nil {
		p.targets = writer.NewGroup(p.ctx, p.writeOptions, "", "")
	}
	return p.targets
}

func (p *libraryProgram) openInputs() *reader.Reader {
	return must(reader.Open(p.ctx, p.inputs, p.readOptions))
}

func (p *libraryProgram) openStdout() *writer.Writer {
	return must(p.getTargets().CreateStream(os.Stdout))
}

func (p *libraryProgram) createTarget(name string) *writer.Writer {
	return must(p.getTargets().Create(name))
}

// openSecondInput opens path after expanding the environment variables in it.
func (p *libraryProgram) openSecondInput(path string) *reader.Reader {
	return must(reader.Open(p.ctx, []string{os.ExpandEnv(path)}, reader.Options{}))
}

// runToStdout runs op from the inputs to standard output.
func (p *libraryProgram) runToStdout(op operation) {
	must(op.Run(p.ctx, p.openInputs(), p.openStdout()))
}

// runToTarget runs op from the inputs to the target name.
func (p *libraryProgram) runToTarget(name string, op operation) {
	must(op.Run(p.ctx, p.openInputs(), p.createTarget(name)))
}

// copyCompressed copies the inputs to the compressed target name, and renames that to out.csv for verification.
func (p *libraryProgram) copyCompressed(name string) {
	dst := must(writer.Create(p.ctx, name, writer.Options{}))
	must(ops.Copy{}.Run(p.ctx, p.openInputs(), dst))
	panicOnError(writer.Commit(dst))
	panicOnError(os.Rename(name, "out.csv"))
}

// useFixedWidth sets the input schema to fixedWidths, and returns p.
func (p *libraryProgram) useFixedWidth() *libraryProgram {
	p.readOptions.Schema = &record.Schema{Columns: must(format.ParseWidths(fixedWidths))}
	return p
}

type partFile struct {
	*writer.Writer
	group *writer.Group
}

func (f partFile) Close() error { return f.group.Close(f.Writer) }

func newOperationJob(op operation) func(*libraryProgram) {
	return func(p *libraryProgram) { p.runToStdout(op) }
}

func newReadJob(options reader.Options) func(*libraryProgram) {
	return func(p *libraryProgram) {
		p.readOptions = options
		p.runToStdout(ops.Copy{})
	}
}

func newDecodeJob(encoding string) func(*libraryProgram) {
	return newReadJob(reader.Options{Schema: &record.Schema{Encoding: encoding}})
}

func newWriteJob(shape format.Shape) func(*libraryProgram) {
	return func(p *libraryProgram) {
		p.writeOptions.Shape = shape
		p.runToTarget("-", ops.Copy{})
	}
}

func newEncodeJob(name string) func(*libraryProgram) {
	return newWriteJob(format.Shape{Schema: &record.Schema{Encoding: name}})
}

func newPartitionJob(op ops.Partition) func(*libraryProgram) {
	return func(p *libraryProgram) {
		must(op.Run(p.ctx, p.openInputs(), func(part ops.Part) (ops.PartSink, error) {
			w, err := p.getTargets().CreatePart("{}.csv", part.Name)
			return partFile{w, p.getTargets()}, err
		}))
	}
}

func newFilterJob(condition string) func(*libraryProgram) {
	return func(p *libraryProgram) { p.runToStdout(ops.Filter{Condition: must(expr.Parse(condition))}) }
}

func newMapJob(texts ...string) func(*libraryProgram) {
	return func(p *libraryProgram) { p.runToStdout(ops.Map{Assignments: mustParseAssignments(texts...)}) }
}

func newAggregateJob(groups string, texts ...string) func(*libraryProgram) {
	return func(p *libraryProgram) {
		p.runToStdout(ops.Aggregate{Groups: mustParseKeys(groups), Outputs: mustParseAssignments(texts...)})
	}
}

func mustParseKeys(spec string) []record.Key { return must(record.ParseKeys(spec)) }

func mustParseAssignments(texts ...string) (assignments []expr.Assignment) {
	for _, text := range texts {
		assignments = append(assignments, must(expr.ParseAssignment(text)))
	}
	return assignments
}
