package charset

import (
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
)

// A codePage is a single-byte encoding, such as a [charmap.Charmap].
type codePage interface {
	encoding.Encoding
	DecodeByte(b byte) rune
	EncodeRune(r rune) (b byte, ok bool)
}

// An ebcdicVariant defines a code page by its differences from the page base. Each space-separated entry of
// changes is a byte in hexadecimal and its character. The mappings are those of glibc's iconv.
type ebcdicVariant struct {
	base    int
	changes string
}

// ebcdicVariants maps IBM code page numbers to the national EBCDIC pages. All derive from code page 37.
var ebcdicVariants = map[int]ebcdicVariant{
	273:  {37, "43{ 4aÄ 4f! 59~ 5aÜ 5f^ 63[ 6aö 7c§ a1ß b0¢ b5@ ba¬ bb| c0ä cc¦ d0ü dc} e0Ö ec\\ fc]"},
	277:  {37, "47} 4a# 4f! 5a¤ 5bÅ 5f^ 67$ 6aø 70¦ 7bÆ 7cØ 80@ 9c{ 9e[ 9f] a1ü b0¢ ba¬ bb| c0æ d0å dc~"},
	278:  {37, "43{ 47} 4a§ 4f! 51` 5a¤ 5bÅ 5f^ 63# 67$ 6aö 79é 7bÄ 7cÖ 9f] a1ü b0¢ b5[ ba¬ bb| c0ä cc¦ d0å dc~ ec@"},
	280:  {37, "44{ 48\\ 4a° 4f! 51] 54} 58~ 5aé 5f^ 6aò 79ù 7b£ 7c§ 90[ a1ì b0¢ b1# b5@ ba¬ bb| c0à cd¦ d0è dd` e0ç"},
	284:  {37, "49¦ 4a[ 5a] 69# 6añ 7bÑ a1¨ b0¢ ba^ bb! bd~"},
	285:  {37, "4a$ 5b£ a1‾ b0¢ b1[ ba^ bc~"},
	297:  {37, "44@ 48\\ 4a° 4f! 51{ 54} 5a§ 5f^ 6aù 79µ 7b£ 7cà 90[ a0` a1¨ b0¢ b1# b5] ba¬ bb| bd~ c0é d0è dd¦ e0ç"},
	500:  {37, "4a[ 4f! 5a] 5f^ b0¢ ba¬ bb|"},
	871:  {37, "4aþ 4f! 5aÆ 5fÖ 79ð 7cÐ 8c` 8e{ 9c} 9e] a1ö ac@ ae[ b0¢ ba¬ bb| be\\ c0Þ cc~ d0æ e0´ ec^"},
	1141: {273, "9f€"},
	1142: {277, "5a€"},
	1143: {278, "5a€ 71\\ e0É"},
	1144: {280, "9f€"},
	1145: {284, "9f€"},
	1146: {285, "9f€ a1¯"},
	1147: {297, "9f€"},
	1148: {500, "9f€"},
	1149: {871, "4aÞ 9f€ c0þ"},
}

// An ebcdicPage is a code page in which every byte has a distinct character.
type ebcdicPage struct {
	number     int
	characters [256]rune
	bytes      map[rune]byte
}

// lookupEBCDIC returns the code page with a name such as IBM500, cp1141 or IBM01148, or nil.
func lookupEBCDIC(name string) codePage {
	match := regexp.MustCompile(`(?i)^(?:ibm|cp|ccsid)[-_]?(\d{1,5})$`).FindStringSubmatch(name)
	if match == nil {
		return nil
	}
	number, _ := strconv.Atoi(match[1])
	_, isDefined := ebcdicVariants[number]
	if !isDefined {
		return nil
	}
	page := &ebcdicPage{number: number, characters: buildEBCDICTable(number), bytes: map[rune]byte{}}
	for b, r := range page.characters {
		page.bytes[r] = byte(b)
	}
	return page
}

func buildEBCDICTable(number int) (characters [256]rune) {
	variant, isDerived := ebcdicVariants[number]
	if !isDerived {
		for b := range characters {
			characters[b] = charmap.CodePage037.DecodeByte(byte(b))
		}
		return characters
	}
	characters = buildEBCDICTable(variant.base)
	for change := range strings.FieldsSeq(variant.changes) {
		b, _ := strconv.ParseUint(change[:2], 16, 8)
		characters[b] = []rune(change[2:])[0]
	}
	return characters
}

func (p *ebcdicPage) String() string { return "IBM Code Page " + strconv.Itoa(p.number) }

func (p *ebcdicPage) DecodeByte(b byte) rune { return p.characters[b] }

func (p *ebcdicPage) EncodeRune(r rune) (byte, bool) {
	b, ok := p.bytes[r]
	return b, ok
}

func (p *ebcdicPage) NewDecoder() *encoding.Decoder {
	return &encoding.Decoder{Transformer: newPageDecoder(p, nil)}
}

func (p *ebcdicPage) NewEncoder() *encoding.Encoder {
	return &encoding.Encoder{Transformer: newPageEncoder(p)}
}
