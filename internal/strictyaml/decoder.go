package strictyaml

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ffkit/ffkit/record"
)

// nodeSize is the number of bytes that a key or value adds to the expanded size, in addition to its text.
const nodeSize = 16

// A Dialect holds the rules and messages that differ between file types.
type Dialect struct {
	// MaxExpandedSize limits the bytes of the input with its aliases expanded. If it is 0, the Decoder
	// expands neither aliases nor merge keys (<<), and applies no limit.
	MaxExpandedSize int
	// TooLargeCause is the message for input that exceeds MaxExpandedSize.
	TooLargeCause string

	// FoldKey returns the form in which keys are compared to find duplicates.
	FoldKey func(key string) string
	// DescribeDuplicateKey returns the message for the second occurrence of key in one mapping.
	DescribeDuplicateKey func(key string) (cause, hint string)
	// DescribeUnknownKey returns the message for a key that is not in knownKeys, which is sorted.
	DescribeUnknownKey func(key, mappingName string, knownKeys []string) (cause, hint string)
}

// A Decoder traverses nodes and keeps the first error, so callers check Err once at the end.
type Decoder struct {
	Dialect
	// File is the name that errors show. It may change during decoding, when one file includes another.
	File string

	expandedSize int
	err          error
}

// Fields maps each key of a mapping, in the form that NormalizeKey returns, to the decoder of its value.
type Fields map[string]func(value *yaml.Node)

// NormalizeKey converts key to lower case and replaces each "_" with "-".
func NormalizeKey(key string) string { return strings.ReplaceAll(strings.ToLower(key), "_", "-") }

// NewError returns a usage error at a line of file. A line of 0 means the whole file.
func NewError(file string, line int, cause, hint string) error {
	return &record.Error{File: file, Line: int64(line), Cause: cause, Hint: hint, Usage: true}
}

// Err returns the first error that was recorded, or nil.
func (d *Decoder) Err() error { return d.err }

// SetError records err unchanged, unless there is an earlier error.
func (d *Decoder) SetError(err error) { d.err = cmp.Or(d.err, err) }

// FailAt records an error at the line of n.
func (d *Decoder) FailAt(n *yaml.Node, cause, hint string) {
	d.SetError(NewError(d.File, n.Line, cause, hint))
}

// CheckError records err, the result of processing the value of n, unless it is nil. An error that has
// no line gets the line of n.
func (d *Decoder) CheckError(n *yaml.Node, err error) {
	recordErr, isRecordErr := errors.AsType[*record.Error](err)
	switch {
	case isRecordErr && recordErr.Line == 0:
		d.FailAt(n, strings.TrimPrefix(recordErr.File+": "+recordErr.Cause, ": "), recordErr.Hint)
	case isRecordErr:
		d.SetError(err)
	case err != nil:
		d.FailAt(n, err.Error(), "")
	}
}

// AddFileSize adds the size of a file's text to the expanded size.
func (d *Decoder) AddFileSize(byteCount int) { d.expandedSize += byteCount }

// AddNodeSize adds one node and byteCount bytes to the expanded size, and fails at n if the total exceeds
// MaxExpandedSize.
func (d *Decoder) AddNodeSize(n *yaml.Node, byteCount int) {
	d.expandedSize += nodeSize + byteCount
	if d.expandsAliases() && d.expandedSize > d.MaxExpandedSize {
		d.FailAt(n, d.TooLargeCause, "")
	}
}

func (d *Decoder) expandsAliases() bool { return d.MaxExpandedSize > 0 }

// resolveAlias returns the node that n refers to, or n itself, and adds it to the expanded size.
func (d *Decoder) resolveAlias(n *yaml.Node) *yaml.Node {
	if !d.expandsAliases() {
		return n
	}
	target := cmp.Or(n.Alias, n)
	d.AddNodeSize(n, len(target.Value))
	return target
}

// DecodeEntries calls visit with each key and value of the mapping n, until the first error. A merge key
// adds the keys of other mappings that n lacks. mappingName describes n in messages.
func (d *Decoder) DecodeEntries(n *yaml.Node, mappingName string, visit func(key, value *yaml.Node)) {
	visitedKeys := map[string]bool{}
	for stack := []*yaml.Node{n}; len(stack) > 0 && d.err == nil; {
		mapping := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if mapping.Kind != yaml.MappingNode && mapping.Tag != "!!null" {
			d.FailAt(mapping, mappingName+" must be a map, of lines such as name: value", "")
		}
		localKeys := map[string]bool{}
		for content := mapping.Content; len(content) >= 2 && d.err == nil; content = content[2:] {
			key, value := d.resolveAlias(content[0]), d.resolveAlias(content[1])
			switch name := d.FoldKey(key.Value); {
			case key.Tag == "!!merge" && d.expandsAliases():
				merged := d.DecodeList(value)
				slices.Reverse(merged)
				stack = append(stack, merged...)
			case localKeys[name]:
				cause, hint := d.DescribeDuplicateKey(key.Value)
				d.FailAt(key, cause, hint)
			case !visitedKeys[name]:
				localKeys[name], visitedKeys[name] = true, true
				visit(key, value)
			}
		}
	}
}

// DecodeFields passes each value of the mapping n to its decoder in fields, and rejects any other key.
func (d *Decoder) DecodeFields(n *yaml.Node, mappingName string, fields Fields) {
	d.DecodeEntries(n, mappingName, func(key, value *yaml.Node) {
		if decode, ok := fields[NormalizeKey(key.Value)]; ok {
			decode(value)
			return
		}
		cause, hint := d.DescribeUnknownKey(key.Value, mappingName, slices.Sorted(maps.Keys(fields)))
		d.FailAt(key, cause, hint)
	})
}

// DecodeList returns the items of the sequence n. Null has no items, and any other node is one item.
func (d *Decoder) DecodeList(n *yaml.Node) (items []*yaml.Node) {
	if n.Kind != yaml.SequenceNode && n.Tag != "!!null" {
		return []*yaml.Node{n}
	}
	for _, item := range n.Content {
		items = append(items, d.resolveAlias(item))
	}
	return items
}
