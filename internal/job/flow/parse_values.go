package flow

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ffkit/ffkit/internal/lazyregexp"
)

var (
	taskNamePattern     = lazyregexp.New(`^[\pL\pN_][\pL\pN_ .-]{0,99}$`)
	variableNamePattern = lazyregexp.New(`^[A-Za-z_]\w*$`)
)

func (p *parser) parseName(n *yaml.Node, pattern *regexp.Regexp) string {
	name := strings.TrimLeft(p.DecodeString(n), "$")
	if !pattern.MatchString(name) {
		p.FailAt(n, fmt.Sprintf("%q cannot be a name", name), "use letters, digits and _")
	}
	return name
}

// parsePath returns the path in n, resolved against the directory of the workflow file.
func (p *parser) parsePath(n *yaml.Node) string {
	if path := p.DecodeString(n); !filepath.IsAbs(path) {
		return filepath.Join(filepath.Dir(p.File), path)
	}
	return n.Value
}
