// Package record defines the data model that every stage shares: layouts, schemas, tables, blocks of
// records, the scanner that finds record and field boundaries, key specifications and date formats.
//
// # The format
//
// A file is plain lines or a table. In plain lines, every line is a record and no byte is special.
//
// In a table, a delimiter separates fields, and a line end (LF, CRLF, or CR throughout) ends a
// record. A field that starts with a double quote, after any spaces, is quoted: it may contain
// delimiters and line ends, and a doubled quote in it is one literal quote. Any other quote is an ordinary
// byte. Text after a closing quote is kept verbatim, unless the quoted part spans lines. That case
// is an error, because it usually means that a stray quote has merged several records.
//
// A field's value is its text without the quotes or, if it is unquoted, without outer spaces. An
// empty value is null. Records pass between stages as raw bytes and are never re-encoded.
package record
