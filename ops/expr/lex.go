package expr

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	numberToken
	stringToken
	wordToken   // a name or a keyword
	quotedToken // a name in double quotes
	paramToken
	userFunctionToken // :UDF.name
	symbolToken
)

type token struct {
	kind       tokenKind
	text       string
	startsLine bool // the token is the first on its line
	position
}

// matches reports whether t is the keyword or symbol text, ignoring case.
func (t token) matches(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, text)
}

func (t token) String() string {
	if t.kind == endToken {
		return "the end"
	}
	return strconv.Quote(t.text)
}

// symbols lists each symbol before any of its prefixes.
var symbols = []string{"||", "<=", ">=", "<>", "!=", "^=", "<", ">", "=", "+", "-", "*", "/", "%", "(", ")", ","}

// unsupportedSymbols pairs the symbols of other languages with a hint.
var unsupportedSymbols = [][2]string{
	{"==", "write ="}, {"&", "write AND"}, {"!", "write NOT"}, {"|", "write OR, or || to join texts"}, {"^", "write POWER(x, y)"},
	{"$", "a parameter is $$NAME, and a column is its bare name"}, {"`", "put a column's name in double quotes"},
	{"[", "put a column's name in double quotes"}, {"‘", "use straight quotes"}, {"’", "use straight quotes"},
	{"“", "use straight quotes"}, {"”", "use straight quotes"}, {":LKP", "add the value as a column with fflookup first"},
}

// A lexer splits a document into tokens.
type lexer struct {
	position
}

func (l *lexer) remaining() string { return l.doc.text[l.offset:] }

// skipSpace skips white space and comments, and reports whether the next token is the first on its line.
func (l *lexer) skipSpace() (startsLine bool) {
	for startsLine = l.offset == 0; l.remaining() != ""; {
		rest := l.remaining()
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case strings.HasPrefix(rest, "--"), strings.HasPrefix(rest, "//"), r == '#' && l.doc.file != "":
			comment, _, _ := strings.Cut(rest, "\n")
			size = len(comment)
		case !unicode.IsSpace(r):
			return startsLine
		}
		l.offset += size
		startsLine = startsLine || r == '\n'
	}
	return startsLine
}

func (l *lexer) scanToken() (t token, err error) {
	t.startsLine = l.skipSpace()
	t.position = l.position
	rest := l.remaining()
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
	case first == '\'':
		t.kind = stringToken
		t.text, err = l.scanQuoted()
	case first == '"':
		t.kind = quotedToken
		t.text, err = l.scanQuoted()
	case countDigits(rest) > 0, first == '.' && countDigits(rest[1:]) > 0:
		t.kind = numberToken
		t.text, err = l.scanNumber()
	case strings.HasPrefix(rest, "$$") && measureName(rest[2:]) > 0:
		l.offset += 2
		t.kind, t.text = paramToken, l.scanName()
	case first == '$' && strings.Contains(rest[1:1+measureName(rest[1:])], "."):
		l.offset++ // PowerCenter's syntax for a task attribute, as in $task.Status
		t.kind, t.text = wordToken, l.scanName()
	case len(rest) > 5 && strings.EqualFold(rest[:5], ":UDF.") && measureName(rest[5:]) > 0:
		l.offset += 5
		t.kind, t.text = userFunctionToken, l.scanName()
	case measureName(rest) > 0:
		t.kind, t.text = wordToken, l.scanName()
		if strings.HasSuffix(t.text, ".") && strings.HasPrefix(l.remaining(), `"`) {
			var tail string
			tail, err = l.scanQuoted()
			t.kind, t.text = quotedToken, t.text+tail
		}
	default:
		t.kind = symbolToken
		t.text, err = l.scanSymbol()
	}
	return t, err
}

func countDigits(text string) int { return len(text) - len(strings.TrimLeft(text, "0123456789")) }

// measureName returns the length in bytes of the unquoted name at the start of text.
func measureName(text string) int {
	for i, r := range text {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || r != '.' && r != '$' && r != '#' && !unicode.IsDigit(r) && !unicode.IsMark(r)) {
			return i
		}
	}
	return len(text)
}

func (l *lexer) consume(n int) string {
	l.offset += n
	return l.doc.text[l.offset-n : l.offset]
}

func (l *lexer) scanName() string { return l.consume(measureName(l.remaining())) }

func (l *lexer) scanNumber() (string, error) {
	rest := l.remaining()
	n := countDigits(rest)
	if strings.HasPrefix(rest[n:], ".") {
		n += 1 + countDigits(rest[n+1:])
	}
	if n+1 < len(rest) && rest[n]|0x20 == 'e' {
		exponentStart := n + 1
		if rest[exponentStart] == '+' || rest[exponentStart] == '-' {
			exponentStart++
		}
		if exponentDigits := countDigits(rest[exponentStart:]); exponentDigits > 0 {
			n = exponentStart + exponentDigits
		}
	}
	if measureName(rest[n:]) > 0 {
		return "", l.newError("a name cannot start with a digit", "put the column's name in double quotes")
	}
	return l.consume(n), nil
}

func (l *lexer) scanQuoted() (string, error) {
	rest := l.remaining()
	quote := rest[:1]
	for end := 1; ; end++ {
		i := strings.Index(rest[end:], quote)
		if i < 0 {
			return "", l.newError("this quote is never closed", "write a quote twice to put it inside quotes")
		}
		end += i + 1
		if !strings.HasPrefix(rest[end:], quote) {
			return strings.ReplaceAll(l.consume(end)[1:end-1], quote+quote, quote), nil
		}
	}
}

func (l *lexer) scanSymbol() (string, error) {
	rest := l.remaining()
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) && !strings.HasPrefix(rest, "==") {
			return l.consume(len(symbol)), nil
		}
	}
	for _, unsupported := range unsupportedSymbols {
		if strings.HasPrefix(rest, unsupported[0]) {
			return "", l.newError("unexpected "+unsupported[0], unsupported[1])
		}
	}
	r, _ := utf8.DecodeRuneInString(rest)
	return "", l.newError("unexpected "+strconv.QuoteRune(r), "a string literal needs single quotes, and an unusual column name in double quotes")
}
