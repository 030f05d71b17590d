package providertest

import (
	"strings"

	"github.com/ipctl/ipctl/internal/provider"
)

// Table is the export of a table, from lines of cells between bars. The first line has the headings.
func Table(lines ...string) provider.Export {
	t := &provider.Table{Columns: strings.Split(lines[0], "|")}
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, cell := range strings.Split(line, "|") {
			row[t.Columns[i]] = cell
		}
		t.Rows = append(t.Rows, row)
	}
	return provider.Export{Table: t}
}
