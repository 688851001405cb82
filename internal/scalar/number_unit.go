package scalar

import (
	"bytes"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/ffkit/ffkit/internal/ascii"
)

// A Unit is a number's currency, unit of measure or suffix. The zero value means no unit.
type Unit struct {
	symbol rune   // a currency sign or percent
	word   string // an entry of the unit word lists, or a currency and a suffix joined by a space
	Kind   unitKind
}

// A unitKind specifies how a unit affects the value of its number.
type unitKind uint8

const (
	measureUnit    unitKind = iota // also no unit
	currencyUnit                   // may also precede the number
	multiplierUnit                 // K, Mio, %: the digits are not the value, but sort in the same order
	LedgerSignUnit                 // DR, CR: which one is negative depends on the account
)

func (u Unit) changesValue() bool { return u.Kind >= multiplierUnit }

func (u Unit) String() string {
	name, _, _ := strings.Cut(u.word, "/")
	if u.symbol != 0 {
		return string(u.symbol) + name
	}
	return name
}

// combineUnits returns the unit of a number that has both a and b, as $5M and 5 k€ do. One must be a currency.
func combineUnits(a, b Unit) (_ Unit, ok bool) {
	if a == (Unit{}) {
		return b, true
	}
	if a.Kind != currencyUnit {
		a, b = b, a
	}
	if b.word == "m" || b.word == "mm" {
		b.Kind = multiplierUnit // with a currency, these mean million
	}
	combined := Unit{symbol: a.symbol, word: strings.TrimSpace(a.word + " " + b.word), Kind: b.Kind}
	return combined, a.Kind == currencyUnit && b.changesValue() && b.symbol == 0
}

// Only these words are units, because a number with any other word is as likely to be a code or an address:
// 12 Elm, Room 9. Aliases of one unit are joined by a slash.
const (
	currencyWords = `AED ARS AUD BGN BRL CAD CHF CLP CNY/RMB COP CZK DKK EGP EUR/euro/euros GBP HKD HUF IDR ILS INR ISK
		JPY KES KRW MXN MYR NGN NOK NZD PHP PKR PLN RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR
		A$ AU$ C$ CA$ HK$ MX$ NT$ NZ$ R$ S$ US$ kr Rs Rp zł Kč 円 元 원`
	measureWords = `µg mg g kg/kgs t oz lb/lbs nm µm mm cm m km in ft yd mi mile/miles m²/sqm km² sqft ha
		ml cl dl l/L m³ gal ns µs ms s/sec/secs/second/seconds min/mins/minute/minutes h/hr/hrs/hour/hours
		d/day/days week/weeks month/months yr/yrs/year/years kph mph rpm Hz kHz MHz GHz ° °C/℃ °F/℉ ppm
		mV V kV mA mAh mW W kW MW Wh kWh MWh kJ kcal Pa hPa kPa bar psi dB px pt/pts pc/pcs unit/units
		byte/bytes kB MB Mb GB Gb TB KiB MiB GiB TiB kbps Mbps Gbps`
	multiplierWords = `k/K/Tsd/thousand M/MM/Mio/Mill/mn/mln/million/millions B/bn/bln/Mrd/Md/billion/billions T/tn/trillion
		lakh/lakhs crore/crores kEUR/TEUR MEUR kUSD/TUSD MUSD kCHF/TCHF MCHF kSEK/TSEK MSEK 万 億 亿 ‰ bp/bps`
	ledgerSignWords = `CR DR/DB/Db`
	maxUnitLength   = len("thousand")
)

// A unitWord is the unit that an alias maps to.
type unitWord struct {
	unit string
	kind unitKind
}

// getUnitWords returns a map of each alias, and of its lowercase form unless that is another alias.
var getUnitWords = sync.OnceValue(func() map[string]unitWord {
	words := map[string]unitWord{}
	for kind, list := range [...]string{measureUnit: measureWords, currencyUnit: currencyWords, multiplierUnit: multiplierWords, LedgerSignUnit: ledgerSignWords} {
		for aliases := range strings.FieldsSeq(list) {
			for alias := range strings.SplitSeq(aliases, "/") {
				words[alias] = unitWord{unit: aliases, kind: unitKind(kind)}
				if lower := strings.ToLower(alias); words[lower].unit == "" {
					words[lower] = words[alias]
				}
			}
		}
	}
	return words
})

func findUnitWord(text []byte) unitWord {
	if len(text) == 0 || len(text) > maxUnitLength {
		return unitWord{}
	}
	word, ok := getUnitWords()[string(text)]
	if !ok && len(text) > 1 {
		word = getUnitWords()[string(bytes.ToLower(text))]
	}
	return word
}

func isCurrency(r rune) bool { return r == '$' || r > unicode.MaxASCII && unicode.Is(unicode.Sc, r) }

// cutUnit removes a unit from the start or the end of text.
func cutUnit(text []byte) (rest []byte, u Unit) {
	first, firstSize := utf8.DecodeRune(text)
	last, lastSize := utf8.DecodeLastRune(text)
	switch {
	case isCurrency(first):
		return text[firstSize:], Unit{symbol: first, Kind: currencyUnit}
	case !ascii.HasDigit(text):
		return text, Unit{}
	}
	isWordBoundary := func(r rune) bool {
		return isMinus(r) || unicode.IsSpace(r) || r < utf8.RuneSelf && !ascii.IsLetter(byte(r)) && r != '$'
	}
	// EUR12 is as likely to be a code, so an alphabetic currency prefix must be followed by a space.
	end := bytes.IndexFunc(text, isWordBoundary)
	if word := findUnitWord(text[:end]); word.kind == currencyUnit && (text[end-1] == '$' || !ascii.IsDigit(text[end]) && text[end] != '-') {
		return bytes.TrimPrefix(text[end:], []byte(".")), Unit{word: word.unit, Kind: word.kind}
	}
	// The last character may be the point of an abbreviation.
	if start := bytes.LastIndexFunc(text[:len(text)-lastSize], isWordBoundary); start >= 0 {
		_, size := utf8.DecodeRune(text[start:])
		if word := findUnitWord(bytes.TrimSuffix(text[start+size:], []byte("."))); word.unit != "" {
			return text[:start+size], Unit{word: word.unit, Kind: word.kind}
		}
	}
	if last == '%' {
		return text[:len(text)-lastSize], Unit{symbol: last, Kind: multiplierUnit}
	}
	if isCurrency(last) {
		return text[:len(text)-lastSize], Unit{symbol: last, Kind: currencyUnit}
	}
	return text, Unit{}
}

// ParseUnit returns the unit of number, or the zero Unit if it has none.
func ParseUnit(number []byte) Unit {
	_, _, u := trimAffixes(ascii.NormalizeDigits(number))
	return u
}

// hasLetterSuffix reports whether text ends in a digit and one letter, as both 500g and the house number 12g do.
func hasLetterSuffix(text []byte) bool {
	return len(text) > 1 && ascii.IsLetter(text[len(text)-1]) && ascii.IsDigit(text[len(text)-2])
}

// hasMultiplierLetter reports whether a quantity with a letter suffix has a multiplier, as in 10K or $2B.
// Without a currency, 12B is treated as an identifier.
func hasMultiplierLetter(text []byte) bool {
	last := text[len(text)-1]
	return ParseUnit(text).Kind == multiplierUnit && (last|0x20 == 'k' || last == 'M' || ascii.CountLeadingDigits(text) < len(text)-1)
}

// IsMeasure reports whether text is a number with a word for its unit, and is unlikely to be a code.
func IsMeasure(text []byte) bool {
	return !hasLetterSuffix(text) && ParseUnit(text).word != "" && IsQuantity(text)
}
