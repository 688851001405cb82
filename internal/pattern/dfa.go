package pattern

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A dfa is a lazily built deterministic finite automaton. Each state represents the active instructions
// (threads) of program, in priority order.
type dfa struct {
	program *syntax.Prog
	// Runes that no instruction distinguishes share a class. classStarts has the first rune of each class.
	classStarts  []rune
	asciiClasses [utf8.RuneSelf]uint8

	// transitions has one row of stride elements per state: the next state for each class, or unknownState.
	transitions  []state
	stride       int
	threads      [][]uint32       // indexed by row
	matchesAtEnd []bool           // indexed by row: whether the state matches at the end of the text
	stateCache   map[string]state // keyed by the encoded thread list
	size         int              // estimated memory usage in bytes
	startStates  [2]state         // the start states for offset 0 and for any later offset

	overflowed bool // size has exceeded maxDFASize, so results are invalid
	scanBudget int  // bytes that may still be scanned; keeps a search from every start offset linear

	visited []bool
	closure []uint32
}

// A state is the offset of its row in transitions, which is even, plus 1 if it is a matching state.
type state int32

const (
	unknownState state = 0
	deadState    state = -2
	maxDFASize         = 256 << 10 // bytes
)

// newDFA returns nil if expression has word-boundary or line assertions, or compiles to too many instructions.
func newDFA(expression string) *dfa {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil || len(program.Inst) > 2000 {
		return nil
	}
	m := &dfa{program: program, classStarts: []rune{0, '\n', '\n' + 1}, stateCache: map[string]state{}, visited: make([]bool, len(program.Inst))}
	for _, inst := range program.Inst {
		if inst.Op == syntax.InstEmptyWidth && syntax.EmptyOp(inst.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0 {
			return nil
		}
		m.addClassBoundaries(inst)
	}
	slices.Sort(m.classStarts)
	m.classStarts = slices.Clone(slices.Compact(m.classStarts))
	for c := range m.asciiClasses {
		m.asciiClasses[c] = uint8(m.findClass(rune(c)))
	}
	m.stride = (len(m.classStarts) + 1) &^ 1
	// Row 0 belongs to unknownState.
	m.transitions = make([]state, m.stride)
	m.threads = make([][]uint32, 1)
	m.matchesAtEnd = make([]bool, 1)
	start := []uint32{uint32(program.Start)}
	m.startStates = [2]state{m.internState(start, syntax.EmptyBeginText), m.internState(start, 0)}
	return m
}

// addClassBoundaries starts a class at each boundary of the rune ranges that inst matches.
func (m *dfa) addClassBoundaries(inst syntax.Inst) {
	if len(inst.Rune) != 1 {
		for i, r := range inst.Rune {
			m.classStarts = append(m.classStarts, r+rune(i%2))
		}
		return
	}
	m.classStarts = append(m.classStarts, inst.Rune[0], inst.Rune[0]+1)
	for r := unicode.SimpleFold(inst.Rune[0]); r != inst.Rune[0]; r = unicode.SimpleFold(r) {
		m.classStarts = append(m.classStarts, r, r+1)
	}
}

func (m *dfa) findClass(r rune) int {
	class, _ := slices.BinarySearch(m.classStarts, r+1)
	return class - 1
}

// isResultValid reports whether the results of findMatch for the current text are valid.
func (m *dfa) isResultValid() bool { return !m.overflowed && m.scanBudget >= 0 }

// findMatch returns the leftmost match that starts at or after offset from, or -1, -1.
func (m *dfa) findMatch(text []byte, from int) (start, end int) {
	laterStart := m.startStates[1]
	for start = from; start <= len(text) && m.isResultValid(); {
		end = m.matchAt(m.startStates[min(start, 1)], text, start)
		if end >= 0 {
			return start, end
		}
		if laterStart == deadState || start == len(text) {
			break
		}
		_, size := utf8.DecodeRune(text[start:])
		start += size
		for row := m.transitions[laterStart&^1:]; laterStart&1 == 0 && start < len(text) && text[start] < utf8.RuneSelf && row[m.asciiClasses[text[start]]] == deadState; {
			start++
		}
	}
	return -1, -1
}

// matchAt runs from state s and returns the end of the highest-priority match that starts at offset from, or -1.
func (m *dfa) matchAt(s state, text []byte, from int) (end int) {
	offset, transitions, end := from, m.transitions, -1
	for ; s != deadState && offset < len(text); offset++ {
		if s&1 != 0 {
			end = offset
		}
		class := int(m.asciiClasses[text[offset]%utf8.RuneSelf])
		if text[offset] >= utf8.RuneSelf {
			r, size := utf8.DecodeRune(text[offset:])
			class, offset = m.findClass(r), offset+size-1
		}
		next := transitions[int(s&^1)+class]
		if next == unknownState {
			next = m.computeTransition(s, class)
			transitions = m.transitions
		}
		s = next
	}
	m.scanBudget -= offset - from
	if s != deadState && m.matchesAtEnd[int(s)/m.stride] {
		return offset
	}
	return end
}

// computeTransition computes, stores and returns the successor of s for class.
func (m *dfa) computeTransition(s state, class int) state {
	var next []uint32
	for _, pc := range m.threads[int(s)/m.stride] {
		if inst := &m.program.Inst[pc]; len(inst.Rune) > 0 && inst.MatchRune(m.classStarts[class]) {
			next = append(next, inst.Out)
		}
	}
	successor := m.internState(next, 0)
	m.transitions[int(s&^1)+class] = successor
	return successor
}

// internState returns the state for the epsilon closure of the instructions in from, creating it if necessary.
// assertions is the set of empty-width assertions that are true.
func (m *dfa) internState(from []uint32, assertions syntax.EmptyOp) state {
	matched := m.computeClosure(from, assertions)
	if len(m.closure) == 0 {
		return deadState
	}
	var key []byte
	for _, pc := range m.closure {
		key = binary.LittleEndian.AppendUint16(key, uint16(pc))
	}
	if s, ok := m.stateCache[string(key)]; ok {
		return s
	}
	m.size += 4*m.stride + 3*len(key) + 96
	if m.size > maxDFASize {
		m.overflowed = true
		return deadState
	}
	s, threads := state(len(m.transitions)), slices.Clone(m.closure)
	if matched {
		s++
	}
	m.transitions = append(m.transitions, make([]state, m.stride)...)
	m.stateCache[string(key)] = s
	m.threads = append(m.threads, threads)
	m.matchesAtEnd = append(m.matchesAtEnd, m.computeClosure(threads, syntax.EmptyEndText))
	return s
}

// computeClosure sets m.closure to the instructions reachable from those in from that need a rune or the end
// of the text, and reports whether a match is reachable. It omits instructions of lower priority than a match.
func (m *dfa) computeClosure(from []uint32, assertions syntax.EmptyOp) (matched bool) {
	clear(m.visited)
	m.closure = m.closure[:0]
	var visit func(pc uint32) bool
	visit = func(pc uint32) bool {
		if m.visited[pc] {
			return false
		}
		m.visited[pc] = true
		inst := &m.program.Inst[pc]
		switch missing := syntax.EmptyOp(inst.Arg) &^ assertions; {
		case inst.Op == syntax.InstAlt, inst.Op == syntax.InstAltMatch:
			return visit(inst.Out) || visit(inst.Arg)
		case inst.Op == syntax.InstNop, inst.Op == syntax.InstCapture, inst.Op == syntax.InstEmptyWidth && missing == 0:
			return visit(inst.Out)
		case inst.Op == syntax.InstFail, inst.Op == syntax.InstEmptyWidth && missing != syntax.EmptyEndText:
			return false
		}
		m.closure = append(m.closure, pc)
		return inst.Op == syntax.InstMatch
	}
	return slices.ContainsFunc(from, visit)
}
