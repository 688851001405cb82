package main

import (
	"bufio"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A dataset is an input file that is generated from a fixed seed.
type dataset struct {
	name  string
	write func(w *bufio.Writer, r *rand.Rand, rowCount int)
}

// A column describes one column of the orders. In the fixed-width file, numbers are right-aligned and text is left-aligned.
type column struct {
	name      string
	width     int
	isNumeric bool
}

var orderColumns = []column{
	{"id", 10, true}, {"customer", 7, false}, {"name", 17, false}, {"region", 8, false}, {"status", 9, false},
	{"date", 10, false}, {"quantity", 2, true}, {"amount", 7, true}, {"note", 59, false},
}

// joinColumns calls formatColumn for each column of the orders, with its 1-based position, and joins the results.
func joinColumns(separator string, formatColumn func(position int, c column) string) string {
	parts := make([]string, len(orderColumns))
	for i, c := range orderColumns {
		parts[i] = formatColumn(i+1, c)
	}
	return strings.Join(parts, separator)
}

// selectByAlignment returns right for a numeric column, and left otherwise.
func (c column) selectByAlignment(left, right string) string {
	if c.isNumeric {
		return right
	}
	return left
}

// getFormatVerb returns the printf verb, for Go and awk, that pads a value to the column's width.
func (c column) getFormatVerb() string {
	return c.selectByAlignment("%-", "%") + strconv.Itoa(c.width) + "s"
}

var ordersHeader = joinColumns(",", func(_ int, c column) string { return c.name })

var (
	orders       = dataset{"orders.csv", func(w *bufio.Writer, r *rand.Rand, rowCount int) { writeOrders(w, r, rowCount, generatePlainNote) }}
	quotedOrders = dataset{"quoted.csv", func(w *bufio.Writer, r *rand.Rand, rowCount int) { writeOrders(w, r, rowCount, generateQuotedNote) }}
	urls         = dataset{"urls.csv", writeURLs}
	fixedOrders  = dataset{"orders.dat", writeFixedOrders}

	customers = dataset{"customers.csv", writeCustomers}
)

// ensureFile returns the path of the dataset in dir, and generates the file if it does not exist.
func (d dataset) ensureFile(dir string, rowCount int) (string, error) {
	path := filepath.Join(dir, fmt.Sprintf("%d-%s", rowCount, d.name))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	f, err := os.Create(path + ".part")
	if err != nil {
		return "", err
	}
	w := bufio.NewWriterSize(f, 1<<20)
	d.write(w, rand.New(rand.NewPCG(2027, 1)), rowCount)
	if err := w.Flush(); err != nil {
		return "", err
	}
	if err := f.Close(); err != nil {
		return "", err
	}
	return path, os.Rename(f.Name(), path)
}

// prepareEnv generates the dataset and, for CSV, a copy without the header. It returns the IN and BODY variables.
func (d dataset) prepareEnv(dir string, rowCount int) ([]string, error) {
	in, err := d.ensureFile(dir, rowCount)
	if err != nil {
		return nil, err
	}
	if filepath.Ext(in) != ".csv" {
		return []string{"IN=" + in}, nil
	}
	const script = `[ -e "$1.body" ] || { tail -n +2 "$1" >"$1.part" && mv "$1.part" "$1.body"; }`
	return []string{"IN=" + in, "BODY=" + in + ".body"}, exec.Command("sh", "-c", script, "-", in).Run()
}

var (
	regions   = []string{"north", "south", "east", "west", "central", "overseas"}
	statuses  = []string{"new", "paid", "shipped", "returned", "cancelled"}
	syllables = strings.Fields("al an ar be bo ca da de el en fa gi ha is jo ka la li ma mi na no or pe ra ro sa ta ul va wi yo")
	words     = strings.Fields("leave at front desk call before delivery fragile gift wrap urgent second floor back door " +
		"invoice attached repeat order weekend only signature needed")
)

func chooseRandom(r *rand.Rand, from []string) string { return from[r.IntN(len(from))] }

func generateName(r *rand.Rand, parts int) string {
	var s string
	for range parts {
		s += chooseRandom(r, syllables)
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

func generatePlainNote(r *rand.Rand) string {
	note := chooseRandom(r, words)
	for range 1 + r.IntN(5) {
		note += " " + chooseRandom(r, words)
	}
	return note
}

// generateQuotedNote returns a note that, with probability 0.5, is quoted and contains a comma, a quote or a newline.
func generateQuotedNote(r *rand.Rand) string {
	note := generatePlainNote(r)
	switch r.IntN(8) {
	case 0, 1:
		return `"` + strings.Replace(note, " ", ", ", 1) + `"`
	case 2:
		return `"` + note + ` ""asap"""`
	case 3:
		return `"` + strings.Replace(note, " ", "\n", 1) + `"`
	}
	return note
}

const customerCount = 500_000

func formatCustomerKey(n int) string { return fmt.Sprintf("C%06d", n) }

// writeCustomers writes every customer once, in random order. Their number does not depend on the row count.
func writeCustomers(w *bufio.Writer, r *rand.Rand, _ int) {
	fmt.Fprintln(w, "customer,city,credit")
	for _, n := range r.Perm(customerCount) {
		fmt.Fprintf(w, "%s,%s,%s\n", formatCustomerKey(n), generateName(r, 3+r.IntN(3)), generateAmount(r))
	}
}

// generateOrders yields the fields of each order.
func generateOrders(r *rand.Rand, rowCount int, note func(*rand.Rand) string) iter.Seq[[]string] {
	names := make([]string, customerCount)
	for i := range names {
		names[i] = generateName(r, 2+r.IntN(2)) + " " + generateName(r, 2+r.IntN(4))
	}
	days := make([]string, 3650)
	for i := range days {
		days[i] = time.Date(2017, 1, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	return func(yield func([]string) bool) {
		for range rowCount {
			customer := r.IntN(len(names))
			if !yield([]string{
				strconv.FormatInt(1e9+r.Int64N(9e9), 10), formatCustomerKey(customer), names[customer],
				chooseRandom(r, regions), chooseRandom(r, statuses), chooseRandom(r, days), strconv.Itoa(1 + r.IntN(99)), generateAmount(r), note(r),
			}) {
				return
			}
		}
	}
}

func generateAmount(r *rand.Rand) string { return fmt.Sprintf("%d.%02d", r.IntN(10_000), r.IntN(100)) }

func writeOrders(w *bufio.Writer, r *rand.Rand, rowCount int, note func(*rand.Rand) string) {
	fmt.Fprintln(w, ordersHeader)
	for fields := range generateOrders(r, rowCount, note) {
		fmt.Fprintln(w, strings.Join(fields, ","))
	}
}

// writeFixedOrders writes the same orders padded with spaces, without a header.
func writeFixedOrders(w *bufio.Writer, r *rand.Rand, rowCount int) {
	for fields := range generateOrders(r, rowCount, generatePlainNote) {
		for i, c := range orderColumns {
			fmt.Fprintf(w, c.getFormatVerb(), fields[i])
		}
		fmt.Fprintln(w)
	}
}

// writeURLs writes URLs with a common prefix of 33 bytes.
func writeURLs(w *bufio.Writer, r *rand.Rand, rowCount int) {
	fmt.Fprint(w, "url,hits\n")
	for range rowCount {
		fmt.Fprintf(w, "https://www.example.com/products/%s/%s-%s/%d,%d\n",
			chooseRandom(r, words), chooseRandom(r, words), chooseRandom(r, words), r.Int64N(1e10), r.IntN(1000))
	}
}
