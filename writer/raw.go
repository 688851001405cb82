package writer

import "io"

// CreateRaw adds a target that receives bytes unchanged: its name selects no compression or format.
func (g *Group) CreateRaw(name string) (io.Writer, error) {
	o := g.options
	options := Options{AllowEmpty: o.AllowEmpty, Append: o.Append, Attempt: o.Attempt, Remote: o.Remote, Stdout: o.Stdout, WorkDir: o.WorkDir}
	w, err := g.addWriter(createWriter(g.ctx, name, "", options))
	if err != nil {
		return nil, err
	}
	return rawWriter{w}, nil
}

type rawWriter struct{ target *Writer }

func (r rawWriter) Write(data []byte) (int, error) {
	r.target.isEmpty = r.target.isEmpty && len(data) == 0
	err := r.target.writeBytes(data)
	if err != nil {
		return 0, err
	}
	return len(data), nil
}
