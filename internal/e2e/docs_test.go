package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/ops/expr"
)

var update = flag.Bool("update", false, "regenerate docs/commands.md and docs/functions.md")

var (
	consoleBlockPattern  = regexp.MustCompile("(?ms)^```console\n(.*?)^```$")
	fencedBlockPattern   = regexp.MustCompile("(?ms)^```.*?^```$")
	inlineCodePattern    = regexp.MustCompile("`[^`]*`")
	markdownLinkPattern  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingPattern       = regexp.MustCompile(`(?m)^#+ (.*)$`)
	nonAnchorCharPattern = regexp.MustCompile(`[^\pL\pN _-]`)
)

func listManualPages(t *testing.T) []string {
	t.Helper()
	pages, err := filepath.Glob("docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages in docs: %v", err)
	}
	return append(pages, nightlyExample+"/README.md", "README.md", "CONTRIBUTING.md", "CHANGELOG.md")
}

func readTextFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// TestManualExamples replays each console block. The blocks of a page share one copy of the samples,
// so an example may use what an earlier one wrote. A page in examples gets a copy of its own directory.
func TestManualExamples(t *testing.T) {
	for _, page := range listManualPages(t) {
		blocks := consoleBlockPattern.FindAllStringSubmatch(readTextFile(t, page), -1)
		if len(blocks) == 0 {
			continue
		}
		t.Run(strings.TrimPrefix(page, "docs/"), func(t *testing.T) {
			t.Parallel()
			dir, samples := t.TempDir(), "testdata/samples"
			if strings.HasPrefix(page, "examples/") {
				samples = filepath.Dir(page)
			}
			if err := os.CopyFS(dir, os.DirFS(samples)); err != nil {
				t.Fatal(err)
			}
			for _, block := range blocks {
				if actual := replayTranscript(t, dir, block[1]); actual != block[1] {
					t.Errorf("%s shows\n%s\nbut the commands give\n%s", page, block[1], actual)
				}
			}
		})
	}
}

// replayTranscript runs the "$ " lines of transcript in dir, and returns the resulting transcript.
func replayTranscript(t *testing.T, dir, transcript string) string {
	t.Helper()
	var actual strings.Builder
	for line := range strings.Lines(transcript) {
		script, ok := strings.CutPrefix(line, "$ ")
		if !ok {
			continue
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TMPDIR=" + dir, "HOME=" + dir}
		out, err := cmd.CombinedOutput()
		// A page may show a failure through its message, but a silent failure would look like success.
		if _, exited := errors.AsType[*exec.ExitError](err); err != nil && (!exited || len(out) == 0) {
			t.Errorf("%s: %v", strings.TrimSpace(script), err)
		}
		actual.WriteString(line + string(out))
	}
	return actual.String()
}

func TestManualLinks(t *testing.T) {
	for _, page := range listManualPages(t) {
		prose := inlineCodePattern.ReplaceAllString(fencedBlockPattern.ReplaceAllString(readTextFile(t, page), ""), "")
		for _, link := range markdownLinkPattern.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", page, link[1], err)
			} else if anchor != "" && !slices.Contains(listAnchors(readTextFile(t, target)), anchor) {
				t.Errorf("%s links to %s, which has no such heading", page, link[1])
			}
		}
	}
}

func listAnchors(page string) (names []string) {
	for _, title := range headingPattern.FindAllStringSubmatch(fencedBlockPattern.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(nonAnchorCharPattern.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return names
}

// sharedFlagGroup matches the title of a group in the list of shared flags.
var sharedFlagGroup = regexp.MustCompile(`(?m)^  (\w[\w ]*?)  +-`)

func readHelp(t *testing.T, command, helpFlag string) string {
	t.Helper()
	text, err := exec.CommandContext(t.Context(), filepath.Join(binDir, command), helpFlag).Output()
	if err != nil {
		t.Fatalf("%s %s: %v", command, helpFlag, err)
	}
	return string(text)
}

func TestReference(t *testing.T) {
	commands, err := os.ReadDir("cmd")
	if err != nil {
		t.Fatal(err)
	}
	var links []string
	var sections strings.Builder
	for _, command := range commands {
		name := command.Name()
		ownHelp, sharedFlags, hasSharedFlags := strings.Cut(readHelp(t, name, "--help"), "\nShared flags ")
		links = append(links, fmt.Sprintf("[%s](#%[1]s)", name))
		fmt.Fprintf(&sections, "\n## %s\n\n```text\n%s```\n", name, ownHelp)
		if hasSharedFlags {
			var groups []string
			for _, match := range sharedFlagGroup.FindAllStringSubmatch(sharedFlags, -1) {
				groups = append(groups, match[1])
			}
			fmt.Fprintf(&sections, "\n[Shared flags](#shared-flags): %s.\n", strings.Join(groups, ", "))
		}
	}
	// ffagg has every group of shared flags, and Expressions is the first.
	_, sharedFlags, found := strings.Cut(readHelp(t, "ffagg", "--help-all"), "\nExpressions:\n")
	if !found {
		t.Fatal("ffagg --help-all has no Expressions group")
	}
	expected := "# Commands\n\nThis is the `--help` of each command, followed by the [shared flags](#shared-flags). " +
		"`make docs` generates the page, so edit the help and not this file.\n\n" +
		strings.Join(links, ", ") + "\n" + sections.String() +
		"\n## Shared flags\n\n`--help-all` prints the shared flags that a command has. These are those of `ffagg`, which has them all.\n" +
		"`ffrev` and `ffmerge` have another default cache size. `ffdrop` and `ffrun` have no `--threads` or `--stats`.\n" +
		"Only `ffsort`, `ffrank`, `ffagg`, `ffjoin` and `fflookup` have `--estimate` and `--estimate-rows`.\n" +
		"\n```text\nExpressions:\n" + sharedFlags + "```\n"
	checkGenerated(t, "docs/commands.md", expected)
}

func TestFunctionReference(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Functions\n\nThese are the functions of [expressions](expressions.md). Arguments in brackets may be left out, and `...`\n" +
		"repeats. Aggregates work only in `ffagg`; their examples are over a column `x` of 1, 2, 2, null and 5.\n\n" +
		"`make docs` writes the page, so edit the table in `ops/expr` and not this file.\n")
	codeEscaper := strings.NewReplacer("|", `\|`)
	proseEscaper := strings.NewReplacer("|", `\|`, "*", `\*`)
	for _, family := range expr.Families() {
		fmt.Fprintf(&page, "\n## %s\n\n| Function | Result | Example | Gives |\n|---|---|---|---|\n", family.Title)
		for _, f := range family.Functions {
			fmt.Fprintf(&page, "| `%s` | %s | `%s` | `%s` |\n", f.Signature(), proseEscaper.Replace(f.Description), codeEscaper.Replace(f.Example), codeEscaper.Replace(f.ExampleResult))
		}
	}
	checkGenerated(t, "docs/functions.md", page.String())
}

// checkGenerated fails if the content of page is not expected. With -update it first writes expected to page.
func checkGenerated(t *testing.T, page, expected string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(page, []byte(expected), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if readTextFile(t, page) != expected {
		t.Errorf("%s is stale: run make docs", page)
	}
}
