package format

import (
	"slices"

	"github.com/ffkit/ffkit/record"
)

var registry []Format

// Register adds formats to the registry. A lookup returns the first that matches. Call it only during
// package initialization.
func Register(formats ...Format) { registry = append(registry, formats...) }

// findFormat returns the first registered format that implements T and satisfies matches, or nil.
func findFormat[T Format](matches func(T) bool) (_ T) {
	for _, f := range registry {
		if candidate, ok := f.(T); ok && matches(candidate) {
			return candidate
		}
	}
	return
}

// ListNamed returns the properties of the formats that a [Kind] selects, in registration order.
func ListNamed() []Properties {
	var table []Properties
	for _, f := range registry {
		if properties := f.Properties(); properties.Kind != "" {
			table = append(table, properties)
		}
	}
	return table
}

// FindByKind returns the format that kind names, or nil.
func FindByKind(kind Kind) Format {
	return findFormat(func(f Format) bool { return kind != "" && f.Properties().Kind == kind })
}

// FindByExtension returns the format that a target's lower-case extension selects, or nil.
func FindByExtension(extension string) Format {
	return findFormat(func(f Format) bool { return slices.Contains(f.Properties().Extensions, extension) })
}

// FindByLine returns the format that recognizes line as one of its records, or nil.
func FindByLine(line []byte) LineFormat {
	return findFormat(func(f LineFormat) bool { return f.MatchLine(line) })
}

// FindForSource returns the format that decodes a source with this schema. It returns nil if the source
// needs no decoder. schema may be nil.
func FindForSource(schema *record.Schema) SourceFormat {
	return findFormat(func(f SourceFormat) bool { return f.MatchSource(schema) })
}
