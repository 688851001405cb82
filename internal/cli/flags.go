package cli

import (
	"cmp"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/ftp"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

// sharedFlags holds the flags that have the same meaning in every command.
type sharedFlags struct {
	inputLayout, outputLayout layoutFlags
	sourceSchema              *record.Schema // the schema that the input's layout flags define
	target                    writer.Options

	hasHeader, noHeader, lines bool
	skip, skipFooter           Count
	keepEmpty, keepSpaces      bool
	maxRecord                  Size
	indirect, direct, union    bool
	fileColumn                 string
	repeatedHeader             reader.RepeatedHeaderPolicy

	rejects    string
	maxRejects Count

	output     string
	doneMarker string

	cacheSize          Size
	workDir            string
	compressWork       bool
	inheritedCacheSize Size
	estimate           bool
	estimateRows       Integer

	expressions expressionFlags

	remote  ftp.Options
	retries Count

	threads                       Count
	stats, help, helpAll, version bool
}

// A flagGroup is a section of the help.
type flagGroup struct {
	title string
	set   *pflag.FlagSet
}

// defineFlags fills s.groups. The command's own flags, if it has any, are the first group.
func (s *Session) defineFlags() {
	f := &s.flags
	addGroup := func(title string) *pflag.FlagSet {
		set := pflag.NewFlagSet(title, pflag.ContinueOnError)
		set.SortFlags = false
		s.flagGroups = append(s.flagGroups, flagGroup{title, set})
		return set
	}
	if s.command.DefineFlags != nil {
		s.command.DefineFlags(addGroup("Flags"))
	}

	if s.command.HasExpressions {
		f.expressions.defineFlags(addGroup("Expressions"))
	}
	f.maxRecord = reader.DefaultMaxRecord
	if !s.command.IsRunner {
		s.defineRecordFlags(addGroup)
	}

	set := addGroup("Remote")
	set.StringVar(&f.remote.Identity, "identity", "", "authenticate to SFTP servers with the private key in `FILE` (or $FF_IDENTITY)")
	set.StringVar(&f.remote.KnownHosts, "known-hosts", "", "verify SFTP host keys against `FILE` (or $FF_KNOWN_HOSTS)")
	set.StringVar(&f.remote.CAFile, "ca-file", "", "trust the TLS certificates in `FILE`, for FTPS and mail")
	f.remote.Timeout = ftp.DefaultTimeout
	f.retries = ftp.DefaultRetries
	set.Var((*Duration)(&f.remote.Timeout), "timeout", "time out if a server does not respond for `TIME`")
	set.Var(&f.retries, "retries", "retry `N` times after a connection error")
	set.BoolVar(&f.remote.NoRename, "no-rename", false, "upload directly to the final name, without a temporary file")

	set = addGroup("Run")
	if !s.command.IsRunner {
		set.Var(&f.threads, "threads", "use `N` threads (default: one per core)")
		set.BoolVar(&f.stats, "stats", false, "print record counts, time and peak memory as JSON on standard error")
	}
	set.BoolVarP(&f.help, "help", "h", false, "show the help, with only the names of the shared flags")
	set.BoolVar(&f.helpAll, "help-all", false, "show the help, with a description of every flag")
	set.BoolVar(&f.version, "version", false, "show the version")
}

func (s *Session) defineRecordFlags(addGroup func(title string) *pflag.FlagSet) {
	f := &s.flags
	f.defineInputLayoutFlags(addGroup("Layout"))

	set := addGroup("Files")
	set.Var(&f.maxRecord, "max-record", "fail on a record longer than `SIZE`")
	set.BoolVar(&f.indirect, "indirect", false, "read the operands as lists of files")
	set.BoolVar(&f.direct, "direct", false, "read the operands as data, regardless of their names")
	set.BoolVar(&f.union, "union", false, "allow files with different columns, and align the columns by name")
	set.StringVar(&f.fileColumn, "file-column", "", "append a column `NAME` with each record's file name")

	set = addGroup("Bad rows")
	set.StringVar(&f.rejects, "rejects", "", "write bad rows to `TARGET` and continue; without this flag, the first bad row fails the run")
	set.Var(&f.maxRejects, "max-rejects", "fail if more than `N` rows are rejected")

	set = addGroup("Target")
	set.StringVarP(&f.output, "output", "o", "", "write atomically to `TARGET`, a path or URL whose extension selects the format and compression")
	set.BoolVar(&f.target.AllowEmpty, "allow-empty", false, "publish even if the input is zero bytes, or every record is rejected")
	set.BoolVar(&f.target.AllowRagged, "allow-ragged", false, "write and count records that have the wrong number of fields")
	set.BoolVar(&f.target.Append, "append", false, "append to each target; only a new target gets a header")
	set.StringVar(&f.doneMarker, "done-marker", "", "after publishing each target, create an empty file with its name plus `SUFFIX`")
	f.defineOutputLayoutFlags(set)

	if s.command.DefaultCacheSize != "" {
		set = addGroup("Cache")
		set.VarP(&f.cacheSize, "cache-size", "S", "limit the in-memory cache to `SIZE`, such as 64M (default: "+s.command.DefaultCacheSize+")")
		set.StringVarP(&f.workDir, "work-dir", "T", "", "spill to temporary files in `DIR` (default: $FF_WORK_DIR, $TMPDIR or /var/tmp)")
		set.BoolVar(&f.compressWork, "compress-work", false, "compress the temporary files")
		if s.command.CachedData != "" {
			f.defineEstimateFlags(set, s.command.CachedData)
		}
	}
}

// checkFlags validates the shared flags, and applies the defaults from the environment.
func (s *Session) checkFlags() error {
	f := &s.flags
	switch {
	case f.maxRecord > reader.LargestMaxRecord:
		return NewUsageError("--max-record can be at most 1G", "")
	case strings.Contains(f.doneMarker, "/"):
		return NewUsageError("--done-marker is a suffix such as .done, and cannot contain a /", "")
	case f.remote.Timeout < time.Millisecond:
		return NewUsageError("--timeout must be at least 1ms", "")
	}
	var emptyValueErr error
	s.flagSet.Visit(func(flag *pflag.Flag) {
		if flag.Value.Type() == "string" && flag.Value.String() == "" {
			emptyValueErr = NewUsageError("the value of --"+flag.Name+" is empty", "check the variable that should hold it")
		}
	})
	if size := os.Getenv("FF_CACHE_SIZE"); size != "" && f.inheritedCacheSize.Set(size) != nil {
		return NewUsageError("FF_CACHE_SIZE must be a size such as 64M", "")
	}
	f.workDir = cmp.Or(f.workDir, os.Getenv("FF_WORK_DIR"))
	f.remote.Identity = cmp.Or(f.remote.Identity, os.Getenv("FF_IDENTITY"))
	f.remote.KnownHosts = cmp.Or(f.remote.KnownHosts, os.Getenv("FF_KNOWN_HOSTS"))
	f.remote.SystemSSHConfig = os.Getenv("FF_SYSTEM_SSH_CONFIG")
	f.remote.Retries = int(f.retries)
	f.target.Threads = int(f.threads)
	f.target.WorkDir = f.workDir
	if err := cmp.Or(emptyValueErr, s.CheckExclusive("has-header", "no-header"), s.CheckExclusive("lines", "delimiter"), s.CheckExclusive("indirect", "direct")); err != nil {
		return err
	}
	return s.loadLayouts()
}

func (f *sharedFlags) buildHints() record.Hints {
	hints := record.Hints{Lines: f.lines}
	if f.hasHeader {
		hints.Header = record.HasHeader
	} else if f.noHeader {
		hints.Header = record.NoHeader
	}
	return hints
}

// DefineOrderFlags defines the flags that set the sort order o.
func DefineOrderFlags(set *pflag.FlagSet, o *ops.Order) {
	set.VarP((*Keys)(&o.Keys), "key", "k", "order by `COLUMN[:MODIFIER...]`; repeat it, or use commas")
	set.BoolVarP(&o.Descending, "desc", "r", false, "use descending order for every key without :asc")
	set.BoolVar(&o.IgnoreCase, "ignore-case", false, "add :nocase to every key")
	set.BoolVar(&o.NullsLow, "nulls-low", false, "add :nulls-low to every key")
}

// KeyHelp is the help paragraph on sort keys.
const KeyHelp = `COLUMN is a name, a position counted from 1, or a byte range of the record (@5-14). Numbers
sort first, by exact value; then text, by bytes; then nulls. The modifiers are asc, desc,
text, num, nocase, natural, nulls-low, decimal-point, decimal-comma and date=FORMAT (such
as date=DD/MM/YYYY), which must come last.`
