package export

import (
	"encoding/csv"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/provider"
)

// table is a printed table, with its headings spelt as provider.Table has them.
type table struct {
	columns []string
	rows    []row
	// spaced is set when only spaces part the cells, so that edits can shift them.
	spaced bool
	// cut is set when a line of dots stands for rows that were left out.
	cut bool
}

type row struct {
	line int
	text string
	// cells has one entry for each column, or is nil where they cannot be told apart.
	cells []string
	// guessed is set when empty cells were placed by their distance alone.
	guessed bool
}

func (t *table) has(columns ...string) bool {
	return (&provider.Table{Columns: t.columns}).Has(columns...)
}

func heading(s string) string {
	return strings.ToUpper(strings.TrimSpace(strings.NewReplacer("_", " ", "-", " ").Replace(s)))
}

func isEllipsis(s string) bool {
	return slices.Contains([]string{"...", "…", "....", "[...]", "(...)", "<snip>"}, s)
}

// contentRows drops the lines of a block that hold no cells.
func contentRows(b block) (rows []row, cut bool) {
	for i, line := range strings.Split(string(b.text), "\n") {
		switch trimmed := strings.TrimSpace(line); {
		case isEllipsis(trimmed):
			cut = true
		case strings.Trim(trimmed, ",;") != "" && trimmed[0] != '#' && !isRule(trimmed):
			rows = append(rows, row{line: b.line + i, text: strings.TrimRight(line, " ")})
		}
	}
	return rows, cut
}

func splitTable(b block) table {
	rows, cut := contentRows(b)
	if b.kind == lineRow {
		return table{columns: impliedColumns(rows[0].text), rows: rows, spaced: true, cut: cut}
	}
	if b.kind == lineBox {
		rows = slices.DeleteFunc(rows, func(r row) bool { return len(boxCells(r.text)) < 2 }) // titles
	}
	if len(rows) == 0 {
		return table{}
	}
	t := table{cut: cut}
	head := rows[0].text
	split := splitter(b.kind, head)
	if split == nil {
		l := newLayout(head)
		t.spaced, t.columns, t.rows = true, l.names, rows[1:]
		for i, r := range t.rows {
			t.rows[i].cells, t.rows[i].guessed = l.cells(r.text)
		}
	} else {
		t.columns = split(head)
		for _, r := range rows[1:] {
			// A box may repeat its heading, and hold deeper boxes with the details of a row.
			if r.text == head || b.kind == lineBox && boxDepth(r.text) > boxDepth(head) {
				continue
			}
			if cells := split(r.text); len(cells) == len(t.columns) {
				r.cells = cells
			}
			t.rows = append(t.rows, r)
		}
	}
	for i, c := range t.columns {
		t.columns[i] = heading(c)
	}
	return t
}

// splitter returns how to split the lines under head, or nil if by spaces.
func splitter(kind lineKind, head string) func(string) []string {
	if kind == lineBox {
		return boxCells
	}
	for _, comma := range "\t,;" {
		if !strings.ContainsRune(head, comma) || strings.Contains(head, "\t\t") {
			continue
		}
		return func(line string) []string {
			r := csv.NewReader(strings.NewReader(line))
			r.Comma, r.LazyQuotes, r.TrimLeadingSpace = comma, true, comma != '\t'
			cells, _ := r.Read() // a broken line has the wrong number of cells
			return trimAll(cells)
		}
	}
	return nil
}

func boxCells(line string) []string {
	line = strings.ReplaceAll(strings.TrimSpace(line), "│", "|")
	return trimAll(strings.Split(strings.Trim(line, "|"), "|"))
}

func boxDepth(line string) int { return len(line) - len(strings.TrimLeft(line, "|")) }

func trimAll(cells []string) []string {
	for i, c := range cells {
		cells[i] = strings.TrimSpace(c)
	}
	return cells
}

// splitRecords reads a table that was printed as "NAME: value" lines, a
// paragraph for each row, as CLIs do for screen readers and in web consoles.
func splitRecords(b block) (table, bool) {
	if !strings.HasPrefix(string(b.text[:min(len(b.text), 5)]), "NAME:") {
		return table{}, false
	}
	var t table
	lines, _ := contentRows(b)
	for _, l := range lines {
		key, value, ok := strings.Cut(l.text, ":")
		if !ok || strings.ContainsFunc(key, unicode.IsLower) {
			return table{}, false
		}
		if key == "NAME" {
			t.rows = append(t.rows, row{line: l.line})
		}
		if len(t.rows) == 1 {
			t.columns = append(t.columns, heading(key))
		}
		last := &t.rows[len(t.rows)-1]
		last.cells = append(last.cells, strings.TrimSpace(value))
	}
	for i, r := range t.rows {
		if len(r.cells) != len(t.columns) {
			t.rows[i].cells = nil
		}
	}
	return t, true
}

func (f *file) readTable(b block, t table) error {
	switch {
	case t.has("NAME", "STATUS", "AGE", "VERSION"), t.has("NAME", "STATUS", "ROLES"), t.has("NAME", "INTERNAL IP") && isKubectl(b):
		return f.readNodeTable(t)
	case t.has("NAME", "READY", "STATUS", "RESTARTS"):
		return f.readPodTable(t)
	}
	out := &provider.Table{Columns: t.columns}
	var broken error
	for _, r := range t.rows {
		if r.cells == nil {
			if broken == nil {
				broken = at(r.line, errors.New("this line does not fit the columns of the table above it; export the list as JSON instead"))
			}
			continue
		}
		cells := make(map[string]string, len(r.cells))
		for i, c := range r.cells {
			cells[t.columns[i]] = c
		}
		out.Rows = append(out.Rows, cells)
	}
	claimed, err := f.readCloud(provider.Export{Table: out})
	switch {
	case err != nil:
		return err
	case !claimed:
		return f.offerText(b, errors.New("this is not a table that ipctl knows; "+expected))
	case t.cut:
		for _, subject := range f.lists[len(f.lists)-1].Covers {
			f.listing(subject).cut = true
		}
	}
	return broken
}

// isKubectl tells kubectl's INTERNAL-IP from the INTERNAL_IP of a cloud's server list.
func isKubectl(b block) bool {
	head, _, _ := strings.Cut(string(b.text[:min(len(b.text), 1024)]), "\n")
	return strings.Contains(head, "INTERNAL-IP")
}

// noteTable records that a kubectl table lists subject.
func (f *file) noteTable(subject inventory.Subject, t table) {
	f.documents++
	l := f.listing(subject)
	l.cut = l.cut || t.cut
}
