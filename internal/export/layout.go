package export

import (
	"slices"
	"strings"
)

// layout is where the columns of a space-aligned table start.
type layout struct {
	names  []string
	starts []int
}

// chunk is a run of text and the position of its first character.
type chunk struct {
	text  string
	start int
}

func newLayout(head string) layout {
	found := chunks([]rune(head), 2)
	if len(found) < 2 {
		found = chunks([]rune(head), 1) // a browser collapsed the spaces
	}
	var l layout
	for _, c := range found {
		l.names, l.starts = append(l.names, c.text), append(l.starts, c.start)
	}
	return l
}

// chunks splits a line wherever there is a tab, or at least gap spaces.
func chunks(line []rune, gap int) []chunk {
	var found []chunk
	start, end, spaces := -1, 0, 0
	for i, r := range line {
		switch {
		case r == ' ':
			spaces++
			continue
		case r == '\t':
			spaces += gap
			continue
		case start < 0:
			start = i
		case spaces >= gap:
			found, start = append(found, chunk{string(line[start:end]), start}), i
		}
		end, spaces = i+1, 0
	}
	if start >= 0 {
		found = append(found, chunk{string(line[start:end]), start})
	}
	return found
}

// cells splits a row. Position decides where it can, since only that shows an
// empty cell; a row that was edited out of line is split by its gaps.
func (l layout) cells(text string) (cells []string, guessed bool) {
	line := []rune(text)
	found := chunks(line, 2)
	cells = make([]string, len(l.starts))
	aligned := len(found) > 1
	for i, c := range found {
		column, ok := slices.BinarySearch(l.starts, c.start)
		if len(found) == len(cells) {
			column, ok = i, true
		}
		if aligned = aligned && ok; aligned {
			cells[column] = c.text
		}
	}
	if aligned {
		return cells, false
	}
	if fields := strings.Fields(text); len(found) == 1 && len(fields) == len(cells) {
		return fields, false
	}
	if len(found) < 2 || len(found) > len(cells) {
		return nil, false
	}
	return l.nearest(found), true
}

// nearest puts each chunk in the closest column, allowing for the shift that earlier cells show.
func (l layout) nearest(found []chunk) []string {
	cells := make([]string, len(l.starts))
	column, shift := 0, found[0].start-l.starts[0]
	for i, c := range found {
		distance := func(column int) int { return max(c.start-shift-l.starts[column], l.starts[column]-c.start+shift) }
		for column < len(cells)-len(found)+i && distance(column+1) < distance(column) {
			column++
		}
		cells[column], shift = c.text, c.start-l.starts[column]
		column++
	}
	return cells
}
