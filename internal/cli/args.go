package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/record"
)

// parseArgs parses the command line into the flags and the operands.
func (s *Session) parseArgs(args []string) error {
	s.defineFlags()
	s.flagSet = pflag.NewFlagSet(s.command.Name, pflag.ContinueOnError)
	s.flagSet.SetOutput(io.Discard)
	for _, group := range s.flagGroups {
		s.flagSet.AddFlagSet(group.set)
	}
	args, err := s.normalizeArgs(args)
	if err != nil {
		return err
	}
	err = s.flagSet.Parse(args)
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		return s.newUnknownFlagError("--" + unknown.GetSpecifiedName())
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return NewUsageError(fmt.Sprintf("--%s %q: %v", invalid.GetFlag().Name, invalid.GetValue(), invalid.Unwrap()), "")
	}
	if err != nil {
		return NewUsageError(err.Error(), s.formatHelpHint())
	}
	s.Operands = s.flagSet.Args()
	return s.checkFlags()
}

// normalizeArgs rewrites single-dash long flags with two dashes, because pflag would parse -desc as -d esc.
// It also attaches optional values to their flags.
func (s *Session) normalizeArgs(args []string) ([]string, error) {
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		arg := args[i]
		if len(arg) < 2 || arg[0] != '-' {
			continue
		}
		name, _, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
		if flag := s.flagSet.Lookup(name); flag != nil {
			args[i] = "--" + strings.TrimLeft(arg, "-")
			if flag.NoOptDefVal == "" && !hasValue {
				i++
			} else if !hasValue && i+1 < len(args) && isOptionalValue(flag, args[i+1]) {
				args = slices.Replace(args, i, i+2, args[i]+"="+args[i+1])
			}
		} else if arg[1] != '-' {
			known, takesValue := s.parseShortFlags(name)
			if !known || s.isMistypedLongFlag(name) {
				return nil, s.newUnknownFlagError("-" + name)
			}
			if takesValue && !hasValue {
				i++
			}
		}
	}
	return args, nil
}

// isOptionalValue reports whether arg is the optional value of flag rather than an operand, as in
// --escape '^' and --out-header false.
func isOptionalValue(flag *pflag.Flag, arg string) bool {
	if strings.HasSuffix(flag.Name, "escape") {
		return len(arg) == 1 && strings.Contains(`\^~?!#%&@/"'`, arg)
	}
	return strings.HasPrefix(flag.Name, "out-") && (arg == "true" || arg == "false")
}

// parseShortFlags reports whether cluster is a sequence of known short flags, and whether its last flag
// takes the next argument as its value.
func (s *Session) parseShortFlags(cluster string) (known, takesValue bool) {
	for i := range len(cluster) {
		if flag := s.flagSet.ShorthandLookup(cluster[i : i+1]); flag == nil || flag.NoOptDefVal == "" {
			return flag != nil, i == len(cluster)-1
		}
	}
	return cluster != "", false
}

// isMistypedLongFlag detects arguments such as -out FILE, which pflag would parse as -o ut and so write
// an unintended file, and -keys id, which it would parse as -k eys.
func (s *Session) isMistypedLongFlag(name string) bool {
	if len(name) < 3 || name == "dtab" {
		return false
	}
	isWord := strings.Trim(name, "abcdefghijklmnopqrstuvwxyz-") == ""
	flag := s.flagSet.ShorthandLookup(name[:1])
	return isWord && (name[0] == 'd' || name[0] == 'o') || flag != nil && strings.HasPrefix(name, flag.Name)
}

func (s *Session) findNearestFlag(name string) string {
	var names []string
	for _, group := range s.flagGroups {
		group.set.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	}
	if i := slices.IndexFunc(names, func(n string) bool { return len(name) > 2 && strings.HasPrefix(n, name) }); i >= 0 {
		return names[i]
	}
	return record.FindClosestMatch(name, names)
}

func (s *Session) newUnknownFlagError(arg string) error {
	cause := "unknown flag " + arg
	if nearest := s.findNearestFlag(strings.TrimLeft(arg, "-")); nearest != "" {
		cause += "; did you mean --" + nearest + "?"
	}
	return NewUsageError(cause, s.formatHelpHint())
}

func (s *Session) formatHelpHint() string { return s.command.Name + " --help lists the flags" }

// HasFlag reports whether the flag name was on the command line.
func (s *Session) HasFlag(name string) bool { return s.flagSet.Changed(name) }

// CheckExclusive returns a usage error if more than one of the named flags is set.
func (s *Session) CheckExclusive(names ...string) error {
	setFlags := slices.DeleteFunc(names, func(name string) bool { return !s.HasFlag(name) })
	if len(setFlags) > 1 {
		return NewUsageError(fmt.Sprintf("--%s and --%s cannot be used together", setFlags[0], setFlags[1]), "")
	}
	return nil
}

// RequireFlag returns a usage error if any of the dependents is set and the required flag is not.
func (s *Session) RequireFlag(required string, dependents ...string) error {
	for _, name := range dependents {
		if s.HasFlag(name) && !s.HasFlag(required) {
			return NewUsageError(fmt.Sprintf("--%s needs --%s", name, required), "")
		}
	}
	return nil
}
