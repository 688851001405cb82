package writer

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/tempfile"
	"github.com/ffkit/ffkit/record"
)

// Begin builds the encoder for t and writes the header. A target gets no header if the source had none.
func (w *Writer) Begin(t *record.Table) (err error) {
	w.preallocator.Stop()
	w.isEmpty = t.IsEmpty()
	w.rejects = t.Rejects
	if w.rejects != nil && w.rejectedCount != nil {
		w.rejects = record.RejectCounter{Next: t.Rejects, Count: w.rejectedCount}
	}
	if err := w.selectFormat(t); err != nil {
		return err
	}
	shape := w.resolveShape(t)
	w.selectDelimiter(t, shape)
	if shape.Schema.NoEOL && shape.Kind == "" {
		w.fixedRecordLength = shape.Schema.RecordLength()
	}
	if w.hasRawLines && shape.Schema.NoEOL && t.Header == nil && !t.IsEmpty() {
		t = record.NewHeaderless(record.Layout{EOL: t.EOL}, 1) // without line endings, the field count is irrelevant
	}
	if w.isEmpty {
		shape = format.Shape{Schema: &record.Schema{Encoding: shape.Schema.Encoding, EOL: shape.Schema.EOL, NoEOL: shape.Schema.NoEOL}}
	} else {
		err = w.checkInheritedGaps(shape.Schema)
		if err == nil && w.pendingAppend != nil {
			err = w.alignToTarget(t, shape)
		}
	}
	if err == nil {
		w.encoder, err = format.NewEncoder(t, shape, w.isTarget)
	}
	err = cmp.Or(err, w.bindTotals(t))
	if err != nil {
		return err
	}
	if err := w.checkHeaderGuess(t, shape.Schema); err != nil {
		return err
	}
	w.addChecks(t)
	e := w.encoder
	if w.stream != nil {
		w.stream.setFailureCharset(e.Charset)
	}
	if t.KeepEmpty && !w.isTarget && e.IsStreamable {
		e.Plan = append(e.Plan, newEmptyRecordQuoter(e.Layout))
	}
	w.serialEncoder = w.newBlockEncoder()
	w.lastEOL = shape.Schema.LastEOL
	w.lineCount = int64(min(len(e.Header), 1))
	switch {
	case w.isEmpty:
		return nil
	case w.options.HeaderText.hasTotals():
		w.bufferedRecords, err = tempfile.New(w.options.WorkDir)
		return err
	case w.stream != nil && len(w.codecs) == 0 && !t.LayoutUnknown && e.IsStreamable && w.options.HeaderText == nil && w.lastEOL != record.No:
		w.stream.beginBuffering(t, e.Layout, e.Header, !w.isTarget && w.options.Quoting != format.QuoteNeeded)
		return nil
	case w.pendingAppend != nil:
		w.pendingAppend.PrefixFunc = func(content *io.SectionReader) ([]byte, error) { return w.buildAppendPrefix(t, shape, content) }
	}
	return w.writePreamble()
}

// checkHeaderGuess returns an error if the output would omit a guessed header that may be a record. If t
// omits its header, the operation has written that row elsewhere.
func (w *Writer) checkHeaderGuess(t *record.Table, schema *record.Schema) error {
	guess := t.HeaderGuess
	if !guess.MayHideRecord() || w.hasRawLines || t.Header == nil || t.OmitHeader {
		return nil
	}
	for _, name := range schema.Names() {
		guess.ObserveName(name)
	}
	if w.encoder.Header != nil && guess.HasValueIn(t.Columns) {
		return nil
	}
	return guess.RequireConfirmed()
}

// writePreamble writes the BOM, the header text and the header. For an append it only stores them in w.preamble.
func (w *Writer) writePreamble() error {
	text, err := w.renderText(w.options.HeaderText)
	w.preamble = slices.Concat([]byte(w.encoder.Charset.BOM()), text, w.encoder.Header)
	if err != nil || w.pendingAppend != nil {
		return err
	}
	return w.writeBytes(w.preamble)
}

// writeTrailingData writes the buffered records, the footer text and the pending last line.
func (w *Writer) writeTrailingData() error {
	if w.encoder == nil || w.isEmpty && !w.isTarget {
		return nil
	}
	if body := w.bufferedRecords; body != nil || w.isEmpty && cmp.Or(w.options.HeaderText, w.options.FooterText) != nil {
		defer body.Close()
		w.bufferedRecords = nil
		err := w.writePreamble()
		for offset, buffer := int64(0), make([]byte, record.BlockSize); err == nil && body != nil && offset < body.Size(); offset += record.BlockSize {
			chunk := buffer[:min(record.BlockSize, body.Size()-offset)]
			_, err = body.ReadAt(chunk, offset)
			if err == nil {
				err = w.writeBytes(chunk)
			}
		}
		if err != nil {
			return err
		}
	}
	text, err := w.renderText(w.options.FooterText)
	if w.lastEOL == record.Yes && w.encoder.EOL == "" && err == nil {
		eol, _ := w.encoder.Charset.Encode([]byte{'\n'})
		text = append(text, eol...)
	}
	w.serialEncoder = nil // frees its buffers, because many finished targets may wait for one commit
	err = cmp.Or(err, w.writeBytes(text))
	if err != nil || len(w.pendingEOL) == 0 {
		return err
	}
	_, err = w.dst.Write(w.trimEOL(w.pendingEOL))
	return w.wrapError(err)
}

// trimEOL removes the line ending from encoded text. It may differ from the table's, because LF and CRLF can be mixed.
func (w *Writer) trimEOL(text []byte) []byte {
	for _, eol := range []string{"\r\n", "\n", w.encoder.EOL} {
		encoded, _ := w.encoder.Charset.Encode([]byte(eol))
		if trimmed, detected := bytes.CutSuffix(text, encoded); detected {
			return trimmed
		}
	}
	return text
}

// Write writes the records of b.
func (w *Writer) Write(b *record.Block) error {
	if len(w.encoder.Plan) == 0 && w.accumulator == nil {
		return w.writeEncoded(b)
	}
	w.serialEncoder.in, w.serialEncoder.out = b, nil
	return w.serialEncoder.Write()
}

// writeEncoded counts and writes the records of b, which are already encoded.
func (w *Writer) writeEncoded(b *record.Block) error {
	w.lineCount += int64(b.Len())
	if !w.skipsCounting {
		w.recordCount.Add(int64(b.Len()))
	}
	data := b.Data
	if w.expectedPrefixes != "" {
		if err := w.checkDocumentStart(data); err != nil {
			return err
		}
	}
	if w.bufferedRecords != nil {
		_, err := w.bufferedRecords.Write(data)
		return err
	}
	if w.stream != nil && len(w.codecs) == 0 && b.Origin.File != nil && w.lastEOL != record.No {
		data = data[w.stream.spliceRange(b.Origin.File, b.Origin.Offset, len(data)):]
	}
	return w.writeBytes(data)
}

// writeBytes writes data to w.dst. If the last line must have no line ending, it withholds the last
// maxEOLLength bytes in w.pendingEOL.
func (w *Writer) writeBytes(data []byte) (err error) {
	const maxEOLLength = 4 // CRLF in UTF-16
	if w.pendingAppend != nil && w.pendingAppend.Attempt != nil {
		w.pendingAppend.Digest.Add(data)
	}
	if w.lastEOL == record.No && w.encoder.EOL != "" {
		data = append(w.pendingEOL, data...)
		writeLength := max(len(data)-maxEOLLength, 0)
		defer func(combined []byte) { w.pendingEOL = append(combined[:0], combined[writeLength:]...) }(data)
		data = data[:writeLength]
	}
	if len(data) > 0 {
		_, err = w.dst.Write(data)
	}
	return w.wrapError(err)
}
