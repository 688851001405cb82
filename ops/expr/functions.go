package expr

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/ffkit/ffkit/exact"
)

// A builder type-checks a call and returns its term.
type builder func(*call) term

// A Function is a built-in function of the language.
type Function struct {
	Name string
	// Params lists the parameters and defines the arity: those in brackets are optional, and ... repeats.
	Params        string
	Description   string
	Example       string // an expression
	ExampleResult string // the value of Example; for an aggregate, over a column x of 1, 2, 2, null and 5

	build builder
}

// A Family is a category of functions.
type Family struct {
	Title     string
	Functions []Function
}

func (f *Function) acceptsArgCount(n int) bool {
	required, _, _ := strings.Cut(f.Params, "[")
	countParams := func(params string) int {
		return strings.Count(params, ",") + boolToInt(params != "") - strings.Count(params, "...")
	}
	return n >= countParams(required) && (n <= countParams(f.Params) || strings.Contains(f.Params, "..."))
}

// Signature returns the call syntax of f.
func (f *Function) Signature() string {
	if slices.Contains(keywordFunctions, f.Name) {
		return f.Name
	}
	return f.Name + "(" + f.Params + ")"
}

// families is initialized on first use, which also avoids an initialization cycle with the builders.
var families struct {
	sync.Once
	all []Family
}

// Families returns all built-in functions. Type checking, evaluation, help and the manual all use this table.
func Families() []Family {
	families.Do(func() {
		families.all = []Family{
			{"Conditionals and tests", listConditionalFunctions()}, {"Text", listTextFunctions()}, {"Numbers", listNumberFunctions()},
			{"Dates", listDateFunctions()}, {"Aggregates", listAggregateFunctions()},
		}
	})
	return families.all
}

func lookUpFunction(name string) (*Function, bool) {
	for _, family := range Families() {
		if i := slices.IndexFunc(family.Functions, func(f Function) bool { return f.Name == name }); i >= 0 {
			return &family.Functions[i], true
		}
	}
	return nil, false
}

func listFunctionNames() (names []string) {
	for _, family := range Families() {
		for _, f := range family.Functions {
			names = append(names, f.Name)
		}
	}
	return names
}

func newBoolBuilder(value bool) builder {
	return func(c *call) term { return newBoolTerm(repeatValue(c.frame, value, false)) }
}

func listConditionalFunctions() []Function {
	return []Function{
		{"IIF", "condition, then[, else]", "Returns then if the condition is true, otherwise else. The default for else is 0, '' or a null date.", "IIF(2 > 1, 'yes', 'no')", "yes", buildIIF},
		{"DECODE", "value, search, result[, ...][, default]", "Returns the result that follows the first search equal to the value, or the default. Null equals null.", "DECODE(2, 1, 'one', 2, 'two', 'many')", "two", buildDecode},
		{"CHOOSE", "index, value[, ...]", "Returns the value at the 1-based index, or null if the index is out of range.", "CHOOSE(2, 'a', 'b')", "b", buildChoose},
		{"COALESCE", "value, other[, ...]", "Returns the first argument that is not null.", "COALESCE(NULL, 'none')", "none", buildCoalesce},
		{"IN", "value, candidate[, ...][, case]", "Tests whether any candidate equals the value. After text candidates, a final 0 ignores case.", "IN('B', 'a', 'b', 0)", "1", buildIn},
		{"INDEXOF", "value, candidate[, ...][, case]", "Returns the 1-based index of the first candidate that equals the value, or 0.", "INDEXOF('b', 'a', 'b')", "2", buildIndexOf},
		{"GREATEST", "value, other[, ...][, case]", "Returns the largest argument, or null if any is null.", "GREATEST(3, 10, 7)", "10", newExtremumBuilder(1)},
		{"LEAST", "value, other[, ...][, case]", "Returns the smallest argument, or null if any is null.", "LEAST('pear', 'fig')", "fig", newExtremumBuilder(-1)},
		{"ISNULL", "value", "Tests whether the value is null. An empty field is null.", "ISNULL(NULL)", "1", buildIsNull},
		{"IS_NUMBER", "text", "Tests whether the text parses as a number.", "IS_NUMBER('711A1')", "0", buildIsNumber},
		{"IS_DATE", "text[, format]", "Tests whether the text parses as a date.", "IS_DATE('30/02/2024', 'DD/MM/YYYY')", "0", buildIsDate},
		{"IS_SPACES", "text", "Tests whether the text is only white space, or null. A field of spaces is null.", "IS_SPACES('  ')", "1", buildIsSpaces},
		{"ERROR", "message", "Makes the current row a bad row, with the message as the cause.", "IIF(1 < 0, ERROR('negative'), 1)", "1", newErrorBuilder(false)},
		{"ABORT", "message", "Fails the run with the message, even if bad rows are being rejected.", "IIF(1 < 0, ABORT('negative'), 1)", "1", newErrorBuilder(true)},
		{"TRUE", "", "The boolean true, which is output as 1.", "TRUE", "1", newBoolBuilder(true)},
		{"FALSE", "", "The boolean false, which is output as 0.", "FALSE", "0", newBoolBuilder(false)},
		{"NULL", "", "The null value.", "'a' || NULL", "a", func(*call) term { return term{} }},
	}
}

func listTextFunctions() []Function {
	return []Function{
		{"LENGTH", "text", "Returns the number of characters.", "LENGTH('café')", "4", buildLength},
		{"SUBSTR", "text, start[, length]", "Returns the substring at the 1-based start. A negative start counts from the end.", "SUBSTR('abcdef', -4, 2)", "cd", buildSubstr},
		{"INSTR", "text, part[, start[, occurrence[, binary]]]", "Returns the 1-based position of part in the text, or 0. A negative start searches backward.", "INSTR('a-b-c', '-', -1)", "4", buildInstr},
		{"CONCAT", "text, more[, ...]", "Concatenates the arguments, like the concatenation operator. Nulls are skipped.", "CONCAT('a', 1)", "a1", buildConcat},
		{"UPPER", "text", "Converts to upper case.", "UPPER('café')", "CAFÉ", newTextBuilder(upperCaser.appendTo)},
		{"LOWER", "text", "Converts to lower case.", "LOWER('ABC')", "abc", newTextBuilder(lowerCaser.appendTo)},
		{"INITCAP", "text", "Converts the first letter of each word to upper case, and the rest to lower case.", "INITCAP('NEW york')", "New York", newTextBuilder(appendInitCap)},
		{"LTRIM", "text[, characters]", "Removes leading spaces, or any of the given characters.", "LTRIM('00420', '0')", "420", newTrimBuilder(true, false)},
		{"RTRIM", "text[, characters]", "Removes trailing spaces, or any of the given characters.", "RTRIM('1.500', '0')", "1.5", newTrimBuilder(false, true)},
		{"TRIM", "text[, characters]", "Removes leading and trailing spaces, or any of the given characters.", "TRIM('-a-', '-')", "a", newTrimBuilder(true, true)},
		{"LPAD", "text, length[, fill]", "Pads on the left, or truncates, to the length.", "LPAD(42, 5, '0')", "00042", newPadBuilder(true)},
		{"RPAD", "text, length[, fill]", "Pads on the right, or truncates, to the length.", "RPAD('ab', 5, '.')", "ab...", newPadBuilder(false)},
		{"REPLACECHR", "case, text, characters, new", "Replaces each of the characters with new, or removes it if new is null. A case of 0 ignores case.", "REPLACECHR(0, '(202) 555', '() ', NULL)", "202555", buildReplaceChr},
		{"REPLACESTR", "case, text, old, ..., new", "Replaces each old substring with new, or removes it if new is null.", "REPLACESTR(0, 'Mr. X', 'mr. ', '')", "X", buildReplaceStr},
		{"REVERSE", "text", "Reverses the order of the characters.", "REVERSE('abc')", "cba", newTextBuilder(appendReversed)},
		{"CHR", "code", "Returns the character with the Unicode code point.", "CHR(65)", "A", buildChr},
		{"ASCII", "text", "Returns the Unicode code point of the first character.", "ASCII('A')", "65", buildASCII},
		{"REG_MATCH", "text, pattern", "Tests whether the pattern matches the whole text.", `REG_MATCH('A12', '[A-Z]\d+')`, "1", buildRegMatch},
		{"REG_EXTRACT", "text, pattern[, group[, at_start]]", "Returns a capture group of the first match, or null. The default is group 1; group 0 is the whole match.", `REG_EXTRACT('id=42;', '=(\d+)')`, "42", buildRegExtract},
		{"REG_REPLACE", "text, pattern, new[, count]", "Replaces all matches, or the first count matches. If new is a string literal, $1 is capture group 1.", `REG_REPLACE('a=1', '(.)=(.)', '$2:$1')`, "1:a", buildRegReplace},
		{"MD5", "text", "Returns the MD5 digest in lower-case hexadecimal.", "SUBSTR(MD5('abc'), 1, 8)", "90015098", acceptAnyBytes(newTextBuilder(appendMD5))},
		{"SHA256", "text", "Returns the SHA-256 digest in lower-case hexadecimal.", "SUBSTR(SHA256('abc'), 1, 8)", "ba7816bf", acceptAnyBytes(newTextBuilder(appendSHA256))},
		{"CRC32", "text", "Returns the CRC-32 checksum as a number.", "CRC32('abc')", "891568578", acceptAnyBytes(buildCRC32)},
		{"ENC_BASE64", "text", "Encodes the text as Base64.", "ENC_BASE64('abc')", "YWJj", acceptAnyBytes(newTextBuilder(appendBase64))},
		{"DEC_BASE64", "text", "Decodes Base64 text.", "DEC_BASE64('YWJj')", "abc", buildDecodeBase64},
		{"TO_CHAR", "value[, format]", "Converts a value to text, or formats a date.", "TO_CHAR('2024-01-31', 'DD Mon YYYY')", "31 Jan 2024", buildToChar},
	}
}

func listNumberFunctions() []Function {
	return []Function{
		{"TO_DECIMAL", "value[, scale]", "Converts to a number, rounded or zero-padded to the scale.", "TO_DECIMAL('1.5', 2)", "1.50", buildToDecimal},
		{"TO_FLOAT", "value", "Converts to a number. The result is still an exact decimal.", "TO_FLOAT('1e3')", "1000", buildToDecimal},
		{"TO_INTEGER", "value[, truncate]", "Rounds to an integer, or truncates if the flag is true.", "TO_INTEGER('2.5')", "3", buildToInteger},
		{"TO_BIGINT", "value[, truncate]", "Same as TO_INTEGER. Neither has its own range limit.", "TO_BIGINT('2.5', TRUE)", "2", buildToInteger},
		{"ROUND", "value[, places]", "Rounds a number half away from zero, or rounds a date to a date part (default: day).", "ROUND(-1250, -2)", "-1300", newRoundingBuilder(exact.Number.Round, true)},
		{"TRUNC", "value[, places]", "Truncates a number toward zero, or truncates a date to a date part (default: day).", "TRUNC('2024-05-17', 'Q')", "2024-04-01", newRoundingBuilder(exact.Number.Trunc, false)},
		{"CEIL", "number", "Rounds up to an integer.", "CEIL(-1.5)", "-1", newNumericBuilder(exact.Number.Ceil)},
		{"FLOOR", "number", "Rounds down to an integer.", "FLOOR(-1.5)", "-2", newNumericBuilder(exact.Number.Floor)},
		{"ABS", "number", "Returns the absolute value.", "ABS(-0.50)", "0.50", newNumericBuilder(exact.Number.Abs)},
		{"SIGN", "number", "Returns -1, 0 or 1 for a negative, zero or positive number.", "SIGN(-7)", "-1", newNumericBuilder(computeSign)},
		{"MOD", "number, divisor", "Returns the remainder, which has the sign of the number.", "MOD(-7, 3)", "-1", newDivisionBuilder(exact.Number.Mod)},
		{"POWER", "base, exponent", "Raises the base to the exponent. Exact for an integer exponent if the result has at most 1000 digits; otherwise 15 significant digits.", "POWER(1.1, 2)", "1.21", buildPower},
		{"SQRT", "number", "Returns the square root, with the same precision as a division.", "SQRT(2)", "1.414213562373", buildSqrt},
		{"EXP", "number", "Returns e raised to the number, to 15 significant digits.", "EXP(1)", "2.71828182845905", newFloatBuilder(math.Exp)},
		{"LN", "number", "Returns the natural logarithm, to 15 significant digits.", "LN(1)", "0", newFloatBuilder(math.Log)},
		{"LOG", "base, number", "Returns the logarithm in the base, to 15 significant digits.", "LOG(10, 1000)", "3", buildLog},
		{"CUME", "number[, condition]", "Returns the running total up to and including the current row.", "CUME(5)", "5", buildCume},
	}
}

func listDateFunctions() []Function {
	return []Function{
		{"TO_DATE", "text[, format]", "Parses a date. The format is optional for ISO 8601, and for a column whose format is inferred from its first rows.", "TO_DATE('01/31/24', 'MM-DD-RR')", "2024-01-31", buildToDate},
		{"MAKE_DATE_TIME", "year, month, day[, hour[, minute[, second[, nanosecond]]]]", "Builds a date from its parts.", "MAKE_DATE_TIME(2024, 1, 31, 9)", "2024-01-31 09:00:00", buildMakeDateTime},
		{"SYSDATE", "", "The local time at which the command started.", "SYSDATE > '2020-01-01'", "1", buildSysdate},
		{"ADD_TO_DATE", "date, part, amount", "Adds the amount, in units of the date part. The day is clamped to the last day of the resulting month.", "ADD_TO_DATE('2024-01-31', 'MM', 1)", "2024-02-29", buildAddToDate},
		{"DATE_DIFF", "later, earlier, part", "Returns later minus earlier in units of the date part, including the fraction.", "DATE_DIFF('2024-01-03 12:00', '2024-01-01', 'DD')", "2.5", buildDateDiff},
		{"DATE_COMPARE", "date, other", "Returns -1, 0 or 1 if the date is before, equal to or after the other.", "DATE_COMPARE('2024-01-01', '2024-01-02')", "-1", buildDateCompare},
		{"GET_DATE_PART", "date, part", "Returns the date part as a number.", "GET_DATE_PART('2024-05-17', 'MM')", "5", buildGetDatePart},
		{"SET_DATE_PART", "date, part, number", "Returns the date with the date part set to the number.", "SET_DATE_PART('2024-05-17', 'DD', 1)", "2024-05-01", buildSetDatePart},
		{"LAST_DAY", "date", "Returns the last day of the date's month.", "LAST_DAY('2024-02-10')", "2024-02-29", buildLastDay},
	}
}

func listAggregateFunctions() []Function {
	return []Function{
		{"COUNT", "value[, condition]", "Counts the non-null values. COUNT(*) counts rows.", "COUNT(*, x > 1)", "3", newAggregateBuilder(buildCount)},
		{"COUNT_DISTINCT", "value[, condition]", "Counts the distinct values. It may also be written COUNT(DISTINCT value).", "COUNT(DISTINCT x)", "3", newAggregateBuilder(buildCountDistinct)},
		{"SUM", "number[, condition]", "Returns the sum, with the largest scale of its inputs.", "SUM(x)", "10", newAggregateBuilder(buildSum)},
		{"AVG", "number[, condition]", "Returns the sum divided by the count.", "AVG(x)", "2.5", newAggregateBuilder(buildAvg)},
		{"MIN", "value[, condition]", "Returns the smallest number, date or text, in its original format.", "MIN(x)", "1", newAggregateBuilder(newValueAggregateBuilder(Min))},
		{"MAX", "value[, condition]", "Returns the largest number, date or text, in its original format.", "MAX(x)", "5", newAggregateBuilder(newValueAggregateBuilder(Max))},
		{"FIRST", "value[, condition]", "Returns the first non-null value.", "FIRST(x, x > 1)", "2", newAggregateBuilder(newValueAggregateBuilder(First))},
		{"LAST", "value[, condition]", "Returns the last non-null value.", "LAST(x)", "5", newAggregateBuilder(newValueAggregateBuilder(Last))},
		{"MEDIAN", "number[, condition]", "Returns the middle number, or the mean of the middle two.", "MEDIAN(x)", "2", newAggregateBuilder(buildMedian)},
		{"PERCENTILE", "number, percent[, condition]", "Returns the number at rank percent * (count + 1) / 100, interpolated between adjacent values.", "PERCENTILE(x, 70)", "3.5", newAggregateBuilder(buildPercentile)},
		{"VARIANCE", "number[, condition]", "Returns the sample variance, or 0 for one number.", "VARIANCE(x)", "3", newAggregateBuilder(newVarianceBuilder(false))},
		{"STDDEV", "number[, condition]", "Returns the sample standard deviation: the square root of VARIANCE.", "STDDEV(x)", "1.732050807569", newAggregateBuilder(newVarianceBuilder(true))},
	}
}
