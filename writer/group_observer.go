package writer

import "github.com/ffkit/ffkit/internal/appendfile"

// A TargetFile identifies a local or remote file that a [Group] will publish.
type TargetFile struct {
	Name     string // the path or URL as given
	Location string // the absolute path without symbolic links, or the canonical URL
	IsAppend bool
}

// ObserveTargets registers observe, which is called serially for each file added to the group,
// including done markers. An error from observe rejects the target. Call it before adding any target.
func (g *Group) ObserveTargets(observe func(TargetFile) error) { g.observe = observe }

// CreateAppending adds a local target that is appended to regardless of the group's options. The
// caller may change attempt until the group is published.
func (g *Group) CreateAppending(name string, attempt *appendfile.Attempt) (*Writer, error) {
	options := g.options
	options.Append, options.Attempt, options.HeaderText, options.FooterText = true, attempt, nil, nil
	return g.addWriter(Create(g.ctx, name, options))
}

func (g *Group) notifyObserver(w *Writer, location string) error {
	if g.observe == nil || w.stream != nil {
		return nil
	}
	return g.observe(TargetFile{Name: w.path, Location: location, IsAppend: w.pendingAppend != nil})
}
