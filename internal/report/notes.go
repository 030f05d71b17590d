package report

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/ipctl/ipctl/internal/finding"
	"github.com/ipctl/ipctl/internal/text"
)

// maxNotes keeps the findings from pushing the result off the screen.
const maxNotes = 10

// writeNotes tells what the formats that are bare rows have no place for.
func writeNotes(w io.Writer, r *Report, o Options) error {
	rows := o.Format.IsTable() || o.Format == FormatName || o.Format == FormatCSV || o.Format == FormatCIDR
	if !rows || o.View == ViewDiagnosis {
		return nil
	}
	var b bytes.Buffer
	t := &terminal{out: &b, width: Width(w), color: o.Color && UseColor(w)}
	if note := emptyNote(r, o.View, o.Format); note != "" {
		t.paragraph(note)
	}
	brief := worstFirst(r.Findings)
	// After a changing command, a remark may be the reason for a refusal, and its fix the next thing to type.
	if o.View != ViewSteps {
		brief = slices.DeleteFunc(brief, func(f finding.Finding) bool { return f.Severity == finding.Info })
		for i := range brief {
			brief[i].Fix = ""
		}
	}
	for _, f := range brief[:min(len(brief), maxNotes)] {
		t.finding(f, len(f.Severity))
	}
	if more := len(brief) - maxNotes; more > 0 {
		t.wrapped(text.Count(more, "more finding")+"; `ipctl diagnose` shows all.", "")
	}
	if _, err := b.WriteTo(w); err != nil {
		return fmt.Errorf("writing notes: %w", err)
	}
	return nil
}

// emptyNote says that a list has no rows, or is empty if it has some.
func emptyNote(r *Report, view View, format Format) string {
	var noun string
	switch {
	case format == FormatCIDR && len(r.poolPrefixes()) == 0:
		noun = "reserved addresses"
	case view == ViewOverview && len(r.Nodes)+len(r.Addresses) == 0:
		noun = "nodes or addresses"
	case view == ViewNodes && len(r.Nodes) == 0, view == ViewAddresses && len(r.Addresses) == 0,
		view == ViewPods && len(r.Pods) == 0, view == ViewRanges && len(r.Ranges) == 0:
		noun = string(view)
	case view == ViewPools && len(r.Pools) == 0:
		return "No pools are configured. `ipctl init` prints a config for what is there."
	default:
		return ""
	}
	if r.partial() {
		return "No " + noun + " to show, but not everything could be read."
	}
	return "No " + noun + " found."
}
