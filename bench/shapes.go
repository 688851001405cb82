package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A shape is a kind of input for the survey. Each has the columns name (high cardinality), region (low
// cardinality) and amount.
type shape struct {
	name    string
	columns []string
	// generateRecord returns the fields of one record. The default is generatePlainRecord.
	generateRecord func(r *rand.Rand) []string
	// transformRecords, if not nil, modifies the records before they are written.
	transformRecords func(records [][]string)
	rowFactor        float64 // its row count as a multiple of -rows
	isQuoted         bool
	eol              string

	// deriveScript creates $SHAPE$suffix, and $SHAPE.body$suffix without headers, from the plain file
	// $PLAIN. streamCommand writes those files to a pipe.
	deriveScript, suffix, streamCommand string
}

var (
	plainColumns = []string{"day", "name", "region", "units", "amount", "remark"}
	plainShape   = shape{name: "plain", rowFactor: 0.3}
)

var shapes = []shape{
	plainShape,
	{name: "small", rowFactor: 0.002},
	{name: "10-byte", rowFactor: 2, columns: []string{"name", "region", "amount"}, generateRecord: func(r *rand.Rand) []string {
		return []string{generateLetters(r, 3), generateLetters(r, 1), fmt.Sprintf("%d.%d", r.IntN(10), r.IntN(10))}
	}},
	{name: "5-kB", rowFactor: 0.006, generateRecord: func(r *rand.Rand) []string {
		fields := generatePlainRecord(r)
		fields[len(fields)-1] = strings.Repeat(fields[len(fields)-1]+" ", 1000)[:5000] + "."
		return fields
	}},
	{name: "200-columns", rowFactor: 0.025, columns: listWideColumns(), generateRecord: generateWideRecord},
	{name: "all-quoted", rowFactor: 0.3, isQuoted: true},
	{name: "crlf", rowFactor: 0.3, eol: "\r\n"},
	{name: "sorted", rowFactor: 0.3, transformRecords: sortByName},
	{name: "reversed", rowFactor: 0.3, transformRecords: func(records [][]string) { sortByName(records); slices.Reverse(records) }},
	{name: "one-key", rowFactor: 0.3, transformRecords: func(records [][]string) {
		for i := 0; i < len(records); i += 2 {
			records[i][1], records[i][2] = "nobody@example.org", "unknown"
		}
	}},
	{name: "greek", rowFactor: 0.2, transformRecords: func(records [][]string) {
		for _, fields := range records {
			fields[1], fields[2], fields[5] = convertToGreek(fields[1]), convertToGreek(fields[2]), convertToGreek(fields[5])
		}
	}},
	{
		name: "gzip", rowFactor: 0.3, suffix: ".gz", streamCommand: "gzip -dc",
		deriveScript: `gzip <"$PLAIN" >"$SHAPE.gz"; gzip <"$PLAIN.body" >"$SHAPE.body.gz"`,
	},
	{
		name: "10000-files", rowFactor: 0.3, suffix: ".d/*.csv", streamCommand: "cat",
		deriveScript: `mkdir "$SHAPE.d" "$SHAPE.body.d"; split -n l/10000 -d -a 4 --additional-suffix .csv "$PLAIN.body" "$SHAPE.body.d/"
			head=$(head -n 1 "$PLAIN"); for f in "$SHAPE.body.d"/*; do { echo "$head"; cat "$f"; } >"$SHAPE.d/${f##*/}"; done
			cp -r "$SHAPE.body.d" "$SHAPE.gz.d"; gzip -r "$SHAPE.gz.d"`,
	},
}

func (s shape) getColumnNames() []string {
	if s.columns == nil {
		return plainColumns
	}
	return s.columns
}

// expandScript replaces each column name in braces, such as {amount}, with its position, and expands the column list placeholders.
func (s shape) expandScript(script string) string {
	for i, name := range s.getColumnNames() {
		script = strings.ReplaceAll(script, "{"+name+"}", strconv.Itoa(i+1))
	}
	columns := make([]string, len(s.getColumnNames()))
	for i, name := range s.getColumnNames() {
		columns[i] = name + ": varchar"
		if name == "amount" && strings.Contains(script, typedColumnsPlaceholder) {
			columns[i] = name + ": '" + map[bool]string{false: decimalType, true: "decimal(4,1)"}[s.name == "10-byte"] + "'"
		}
	}
	return strings.NewReplacer(typedColumnsPlaceholder, strings.Join(columns, ", "), textColumnsPlaceholder, strings.Join(columns, ", ")).Replace(script)
}

// Placeholders for DuckDB's list of a shape's columns, with the amount as a decimal or as text.
const typedColumnsPlaceholder, textColumnsPlaceholder = "<typed>", "<text>"

func (s shape) newDataset() dataset {
	if s.deriveScript != "" {
		return plainShape.newDataset()
	}
	return dataset{s.name + ".csv", func(w *bufio.Writer, r *rand.Rand, rowCount int) {
		record, eol, quote := s.generateRecord, s.eol, ""
		if record == nil {
			record = generatePlainRecord
		}
		if eol == "" {
			eol = "\n"
		}
		if s.isQuoted {
			quote = `"`
		}
		write := func(fields []string) { fmt.Fprint(w, quote, strings.Join(fields, quote+","+quote), quote, eol) }
		write(s.getColumnNames())
		var records [][]string
		for range int(s.rowFactor * float64(rowCount)) {
			if s.transformRecords == nil {
				write(record(r))
			} else {
				records = append(records, record(r))
			}
		}
		if s.transformRecords != nil {
			s.transformRecords(records)
		}
		for _, fields := range records {
			write(fields)
		}
	}}
}

// generatePlainRecord draws from 200,000 email addresses and 40 regions. 10% of the amounts are negative.
func generatePlainRecord(r *rand.Rand) []string {
	personRand := rand.New(rand.NewPCG(r.Uint64N(200_000), 2))
	name := generateName(personRand, 1+personRand.IntN(3)) + "." + strings.ToLower(generateName(personRand, 2+personRand.IntN(3))) + "@" + chooseRandom(personRand, words) + ".example"
	regionIndex := r.IntN(40)
	sign := ""
	if r.IntN(10) == 0 {
		sign = "-"
	}
	return []string{
		time.Date(2020, 1, 1+r.IntN(2500), 0, 0, 0, 0, time.UTC).Format(time.DateOnly), name,
		regions[regionIndex%len(regions)] + "-" + syllables[regionIndex%len(syllables)], strconv.Itoa(r.IntN(500)),
		fmt.Sprintf("%s%d.%02d", sign, 1+r.IntN(1<<r.IntN(20)), r.IntN(100)), generatePlainNote(r),
	}
}

func generateLetters(r *rand.Rand, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = byte('a' + r.IntN(26))
	}
	return string(text)
}

func listWideColumns() []string {
	columns := make([]string, 200)
	for i := range columns {
		columns[i] = fmt.Sprint("c", i+1)
	}
	copy(columns[120:], plainColumns)
	return columns
}

func generateWideRecord(r *rand.Rand) []string {
	fields := make([]string, 200)
	for i := range fields {
		fields[i] = chooseRandom(r, words)
		if i%2 == 0 {
			fields[i] = strconv.Itoa(r.IntN(1000))
		}
	}
	copy(fields[120:], generatePlainRecord(r))
	return fields
}

func sortByName(records [][]string) {
	slices.SortStableFunc(records, func(a, b []string) int { return strings.Compare(a[1], b[1]) })
}

// convertToGreek replaces each lowercase Latin letter with a two-byte Greek letter.
func convertToGreek(text string) string {
	return strings.Map(func(c rune) rune {
		if 'a' <= c && c <= 'z' {
			return 'α' + (c-'a')%17
		}
		return c
	}, text)
}
