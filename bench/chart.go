package main

import (
	"fmt"
	"html"
	"regexp"
	"strconv"
	"strings"
)

// resultRow matches a row of the result table, and captures the job, ffkit's time, the peer, its time and the ratio.
var resultRow = regexp.MustCompile(`(?m)^\| (.+?) \| ([0-9.]+) s, \d+ MiB \| (.+?) ([0-9.]+) s, \d+ MiB \| \*\*([0-9.]+x)\*\* \|`)

// drawChart returns an SVG bar chart with a pair of bars for each result row in page.
func drawChart(page string) string {
	const leftMargin, maxBarLength, topMargin, rowHeight, width = 270, 400, 44, 30, 840
	rowCount := resultRow.FindAllStringSubmatch(page, -1)
	parseSeconds := func(text string) float64 {
		n, _ := strconv.ParseFloat(text, 64)
		return n
	}
	var maxSeconds float64
	for _, row := range rowCount {
		maxSeconds = max(maxSeconds, parseSeconds(row[2]), parseSeconds(row[4]))
	}
	formatLabel := func(text string) string {
		return html.EscapeString(strings.NewReplacer("`", "", `\|`, "|").Replace(text))
	}

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#222">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="%d" y="24" font-size="14">Seconds for <tspan fill="#0b62c4" font-weight="bold">ffkit</tspan> and for <tspan fill="#666" font-weight="bold">the fastest peer</tspan>; shorter is faster</text>
`, width, topMargin+rowHeight*len(rowCount)+6, leftMargin)
	for i, row := range rowCount {
		y := topMargin + rowHeight*i
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", leftMargin-10, y+16, formatLabel(row[1]))
		for j, bar := range []struct{ time, barColor, textColor, label string }{
			{row[2], "#0b62c4", "#0b62c4", row[5] + " as fast"}, {row[4], "#b5b9bf", "#666", formatLabel(row[3])},
		} {
			length := maxBarLength * parseSeconds(bar.time) / maxSeconds
			fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.1f" height="11" fill="%s"/><text x="%.1f" y="%d" font-size="11" fill="%s">%s, %s</text>`+"\n",
				leftMargin, y+12*j, length, bar.barColor, leftMargin+length+5, y+12*j+10, bar.textColor, bar.time, bar.label)
		}
	}
	return svg.String() + "</svg>\n"
}
