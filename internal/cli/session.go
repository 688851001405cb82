package cli

import (
	"context"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/internal/appendfile"
	"github.com/ffkit/ffkit/internal/fileutil"
	"github.com/ffkit/ffkit/internal/parallel"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

// A Session is one run of a command. It opens sources and sinks according to the shared flags, and at the
// end publishes either all targets or none.
type Session struct {
	Context  context.Context
	Operands []string
	// ListMode selects how operands are read if neither --indirect nor --direct is set.
	ListMode reader.ListMode
	// Verbatim makes the inputs return every row, including headers and footers; see [reader.Options].
	Verbatim bool
	// IsCopyOnly is set if the command neither modifies nor reorders records.
	IsCopyOnly bool
	// RequiresRecords makes an empty input an error, unless --allow-empty is set.
	RequiresRecords bool
	// FieldCountCheck selects when the inputs check the number of fields.
	FieldCountCheck FieldCountCheck
	// Trailer defines the validation of each input's trailer.
	Trailer reader.Trailer
	// Targets are published if the command succeeds.
	Targets *writer.Group
	// Result is added to --stats.
	Result ops.Result

	command     Command
	flags       sharedFlags
	flagGroups  []flagGroup
	flagSet     *pflag.FlagSet
	startTime   time.Time
	remote      lazyRemote
	rejects     *ops.Rejects
	stream      *writer.Writer // the output to the next stage, or nil
	secondInput *reader.Reader // the input of --with; its records are not counted in the statistics

	headerGuesses []*record.HeaderGuess // the guesses that this command must report

	dropScript *dropScript // nil unless the command runs in a script of ffdrop

	secondInputRejectCount atomic.Int64 // the number of rejected records of the second input
	sourceAccess           fileutil.AccessLimit
	limitsAccess           bool // sourceAccess is in use
	sideFiles              []string

	ownTargets       ownTargets
	acceptsJSONLines bool

	pendingSignal chan os.Signal // receives the first terminating signal

	mu          sync.Mutex // guards the fields below against the signal handler and the progress bar
	readers     []*reader.Reader
	state       PersistentState
	stopFunc    func()
	progressBar progressBar
}

func newSession(c Command) *Session { return &Session{command: c, startTime: time.Now()} }

func (s *Session) run() error {
	if n := int(s.flags.threads); n > 0 && n < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(n)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if isPipe(os.Stdout) || isPipe(os.Stdin) {
		ctx = parallel.WithSharedCores(ctx)
	}
	s.Context = ctx
	s.remote.options = s.flags.remote
	s.remote.options.WorkDir = s.flags.workDir
	s.remote.commandLineValues = slices.Clone(s.Operands)
	s.flagSet.Visit(func(f *pflag.Flag) { s.remote.commandLineValues = append(s.remote.commandLineValues, f.Value.String()) })
	f := &s.flags
	f.target.Remote = &s.remote
	f.target.Explicit = s.command.NormalizesValues && (f.sourceSchema != nil && len(f.sourceSchema.Nulls) > 0 || f.keepSpaces)
	f.target.Attempt = appendfile.ParseAttempt(os.Environ(), os.Args[1:])
	s.Targets = writer.NewGroup(ctx, f.target, f.doneMarker, f.workDir)
	s.attachDropScript()
	s.ownTargets.doneMarker = f.doneMarker
	s.ownTargets.isAppend = f.target.Append
	s.ownTargets.add(f.output)
	s.ownTargets.add(f.rejects)
	s.watchSignals(cancel)
	if !s.command.IsRunner {
		s.showProgress()
	}

	err := s.runWithRejects()
	if err == nil {
		err = s.commit()
	}
	if err == nil || isClosedPipe(err) {
		s.reportHeaderGuesses()
	}
	if ctx.Err() != nil {
		select {} // the signal handler cleans up and terminates the process
	}
	s.cleanUp(func() {})
	for _, r := range s.readers {
		r.Close()
	}
	if s.secondInput != nil {
		s.secondInput.Close()
	}
	s.remote.close()
	s.reportStats(err)
	return err
}
