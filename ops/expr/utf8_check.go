package expr

import "github.com/ffkit/ffkit/internal/scalar"

// withUTF8Check wraps t, the values of a column, so that invalid UTF-8 fails the row. Plain lines are
// treated as bytes and are not checked.
func (b *binder) withUTF8Check(t term) term {
	if t.column == nil || b.table.IsPlainLines() || b.table.IsWrappedLines() {
		return t
	}
	f, values, name := b.frame, t.text, t.column.name
	t.uncheckedText = values
	t.text = func(rows []int32) Vector[[]byte] {
		out := values(rows)
		if f.utf8.IsBlockValid() {
			return out
		}
		for _, value := range out.Values {
			if !f.utf8.IsValid(value) {
				f.failRow(func() (string, string) { return scalar.ExplainInvalidUTF8(value, name) })
				break
			}
		}
		return out
	}
	return t
}

// withoutUTF8Check returns t for a use that does not interpret its values, such as a copy or a null test.
func (t term) withoutUTF8Check() term {
	if t.uncheckedText != nil {
		t.text = t.uncheckedText
	}
	return t
}

// acceptAnyBytes returns the builder of a function that is defined on the bytes of its first argument.
func acceptAnyBytes(build builder) builder {
	return func(c *call) term {
		unchecked := c.bindArg(0).withoutUTF8Check()
		c.terms[0] = &unchecked
		return build(c)
	}
}
