package detect

import (
	"bytes"
	"strings"
	"sync"
	"unicode"
)

// getCommonNameWords returns words that are common in column names and rare in values. They are
// evidence for a header in an all-text table, where the types of the values give none.
var getCommonNameWords = sync.OnceValue(func() map[string]bool {
	const words = `account acct addr address age amount amt area album artist author balance bank batch branch brand
		carrier category cd channel city class client code col color colour column comment comments company
		contact cost count country county created currency cust customer date day department dept desc
		description district division email employee env field file filename first firstname flag full gender
		group host iban id invoice item key kind label language last lastname level line location login mail
		manager memo message method month name no note notes num number order owner path payee period phone
		postcode price priority product province qty quantity rate reason ref reference region role score
		segment sex size sku source state status store street subject supplier surname tag target ticker team text
		time timestamp title total town type unit updated url user username val value vendor version year zip
		belegnr betrag buchung buchungstag umsatz datum konto kunde land nachname ort plz stadt vorname
		adresse montant nom pays prénom ville apellido ciudad fecha importe nombre`
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
})

// isCommonName reports whether text looks like a column name: words that are all common in names, as in
// "Order Date", or an identifier that ends in one, as in ship_to_city or shipCity.
func isCommonName(text []byte) bool {
	const maxLength = 40
	if len(text) > maxLength {
		return false
	}
	words := splitWords(string(bytes.TrimRight(text, "0123456789")))
	isIdentifier := len(words) > 1 && !bytes.ContainsAny(text, " -./@")
	for i, word := range words {
		if !getCommonNameWords()[word] && (!isIdentifier || i == len(words)-1) {
			return false
		}
	}
	return len(words) > 0
}

// splitWords returns the lowercase words of text, split at separators and camel-case boundaries.
func splitWords(text string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return strings.ContainsRune(" _-.#", r) })
}
