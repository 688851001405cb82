package main

import (
	"os"
	"strings"
	"testing"
)

func TestChartMatchesDocumentedResults(t *testing.T) {
	page, err := os.ReadFile("../docs/speed.md")
	if err != nil {
		t.Fatal(err)
	}
	expected, err := os.ReadFile("../docs/race.svg")
	if err != nil {
		t.Fatal(err)
	}
	if actual := drawChart(string(page)); actual != string(expected) || !strings.Contains(actual, "GNU sort") {
		t.Error("docs/race.svg does not match the results in docs/speed.md: run make docs")
	}
}
