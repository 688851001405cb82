package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ffkit/ffkit/internal/strictyaml"
	"github.com/ffkit/ffkit/record"
)

func (p *schemaParser) parseColumns(list *yaml.Node) error {
	if list.Kind != yaml.SequenceNode {
		return errors.New("expected a list, each line of it like - {name: id, type: integer}")
	}
	for _, node := range list.Content {
		node = cmp.Or(node.Alias, node)
		c := record.Column{Name: node.Value}
		if node.Kind == yaml.MappingNode {
			var err error
			if c, err = p.parseColumn(node); err != nil {
				return err
			}
		}
		p.addColumn(c, node.Line)
	}
	return nil
}

// addColumn appends c. c.Start is 1-based, or zero if c directly follows the previous column.
func (p *schemaParser) addColumn(c record.Column, line int) {
	if n := len(p.Columns); c.Start == 0 && n > 0 {
		c.Start = p.Columns[n-1].Start + p.Columns[n-1].Width
	} else {
		c.Start = max(c.Start-1, 0)
	}
	p.Columns, p.lineNumbers = append(p.Columns, c), append(p.lineNumbers, line)
}

func (p *schemaParser) parseColumn(node *yaml.Node) (c record.Column, err error) {
	var plus record.Choice
	err = p.decodeMapping(node, map[string]strictyaml.Setter{
		"name": strictyaml.NewScalarSetter(&c.Name, parseString),
		"type": strictyaml.NewScalarSetter(&c.Type, newEnumParser(map[string]record.ColumnType{
			"text": record.TextColumn, "integer": record.IntegerColumn, "decimal": record.DecimalColumn, "date": record.DateColumn,
		})),
		"start":            strictyaml.NewScalarSetter(&c.Start, newRangeParser(1, MaxRecordLength)),
		"width":            strictyaml.NewScalarSetter(&c.Width, newRangeParser(1, MaxRecordLength)),
		"format":           strictyaml.NewScalarSetter(&c.Format, record.ParseDateFormat),
		"implied-decimals": strictyaml.NewScalarSetter(&c.Implied, newRangeParser(0, maxImpliedDecimals)),
		"align":            strictyaml.NewScalarSetter(&c.Align, newEnumParser(alignments)),
		"pad":              strictyaml.NewScalarSetter(&c.Pad, parsePad),
		"sign": strictyaml.NewScalarSetter(&c.Sign, newEnumParser(map[string]record.SignPosition{
			"leading": record.SignLeading, "trailing": record.SignTrailing, "overpunch": record.SignOverpunch,
		})),
		"plus":     strictyaml.NewScalarSetter(&plus, newBoolParser(record.Yes, record.No)),
		"nullable": strictyaml.NewScalarSetter(&c.Required, newBoolParser(false, true)),
	})
	c.Plus = plus == record.Yes || plus == 0 && c.Sign == record.SignOverpunch
	hasNumberFormat := c.Implied > 0 || c.Sign != "" || c.Plus
	switch {
	case c.Type == "" && c.Format != nil:
		c.Type = record.DateColumn
	case c.Type == "" && (hasNumberFormat || c.Pad == '0'):
		c.Type = record.DecimalColumn
	}
	if c.Type.IsNumeric() {
		c.Align = cmp.Or(c.Align, record.AlignRight)
	}
	c.Align = cmp.Or(c.Align, record.AlignLeft)
	problem := ""
	switch {
	case err != nil:
		return c, err
	case c.Format != nil && c.Type != record.DateColumn:
		problem = "has a format, and is not a date"
	case hasNumberFormat && !c.Type.IsNumeric(), c.Implied > 0 && c.Type != record.DecimalColumn:
		problem = "has a sign or implied decimals, and is not a decimal"
	case c.Pad != 0 && c.Type == record.DateColumn:
		problem = "is a date, which takes no pad"
	case c.Width == 0 && (c.Pad != 0 || c.Start != 0):
		problem = "has a start or a pad, and no width"
	case c.Pad != '0' && c.Type.IsNumeric() && ((c.Pad|0x20)-'a' < 26 || c.Pad-'0' <= 9 || strings.IndexByte("+-.,{}", c.Pad) >= 0):
		problem = "has a pad that could be read as part of a number"
	case c.Pad != 0 && c.Align == record.AlignAuto:
		problem = "has a pad, so it must be aligned left or right"
	case c.Pad == '0' && c.Type.IsNumeric() && c.Align != record.AlignRight:
		problem = "has zeros after a number, which would change it"
	default:
		return c, nil
	}
	return c, p.newError(node.Line, fmt.Sprintf("column %q %s", c.Name, problem), "")
}

var alignments = map[string]record.Alignment{"left": record.AlignLeft, "right": record.AlignRight, "auto": record.AlignAuto}

func parsePad(text string) (byte, error) {
	switch strings.ToLower(text) {
	case "zero", "0":
		return '0', nil
	case "space", " ":
		return 0, nil
	}
	return ParseCharacter(text)
}

func hasConstraints(c *record.Column) bool { return c.Type != "" || c.Required || c.Width > 0 }

// validateColumns checks the constraints that involve several columns or keys.
func (p *schemaParser) validateColumns() error {
	isFixedWidth := p.Delimiter == "" && slices.ContainsFunc(p.Columns, func(c record.Column) bool { return c.Width > 0 })
	usedNames, firstByName, totalWidth := map[string]bool{}, map[string]*record.Column{}, 0
	for _, c := range p.Columns {
		usedNames[c.Name] = true
	}
	duplicateCounts := map[string]int{}
	for i := range p.Columns {
		c, problem := &p.Columns[i], ""
		switch name, previous := c.Name, firstByName[c.Name]; {
		case name == "":
			return p.newError(p.lineNumbers[i], "the column has no name", "")
		case previous == nil:
			firstByName[name] = c
		case isFixedWidth:
			// COBOL copybooks name every unused field FILLER, so duplicates get a numeric suffix.
			for ; usedNames[c.Name]; duplicateCounts[name]++ {
				c.Name = fmt.Sprintf("%s_%d", name, duplicateCounts[name]+2)
			}
			usedNames[c.Name] = true
		case hasConstraints(c) || hasConstraints(previous):
			problem = "is named twice" // constraints are looked up by name, so one definition would be lost
		}
		totalWidth += c.Width
		switch {
		case isFixedWidth && c.Width == 0:
			problem = "has no width, though others have and the schema has no delimiter"
		case isFixedWidth && p.Length > 0 && c.Start+c.Width > p.Length:
			problem = fmt.Sprintf("ends at byte %d of a record of %d", c.Start+c.Width, p.Length)
		case isFixedWidth && max(totalWidth, c.Start+c.Width) > MaxRecordLength:
			problem = fmt.Sprintf("takes the record past the limit of %d bytes", MaxRecordLength)
		}
		if problem != "" {
			return p.newError(p.lineNumbers[i], fmt.Sprintf("column %q %s", c.Name, problem), "")
		}
	}
	if p.Length > 0 && !p.IsFixedWidth() && (len(p.Columns) > 0 || !p.NoEOL) {
		return p.newError(0, "a record's length needs columns with widths, and no delimiter", "")
	}
	return nil
}
