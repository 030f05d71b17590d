package watch

import (
	"context"
	"time"

	"github.com/ipctl/ipctl/internal/pass"
)

// cutoverPause is how often the old tools are looked for while one blocks ipctl, so that a cutover leaves a short gap.
const cutoverPause = 5 * time.Second

// toolWatch keeps a runner's list of old tools current.
type toolWatch struct {
	readAt time.Time
	vetoed bool
	// results is open during a read.
	results chan pass.Tools
}

// refresh waits for the first read only: listing every Deployment must not delay a failover.
func (w *toolWatch) refresh(ctx context.Context, runner *pass.Runner, resync time.Duration) {
	switch source := runner.Source; {
	case w.readAt.IsZero():
		runner.Tools = w.took(source.ReadTools(ctx), runner.Tools)
	case w.results == nil && !time.Now().Before(w.next(resync)):
		results := make(chan pass.Tools, 1)
		w.results = results
		go func() { results <- source.ReadTools(ctx) }()
	}
}

// took returns the tools to go by. A failed read is no sign that a rival has gone.
func (w *toolWatch) took(read, last pass.Tools) pass.Tools {
	w.readAt, w.results = time.Now(), nil
	if len(read.Gaps) > 0 && len(read.Rivals) == 0 {
		read.Rivals = last.Rivals
	}
	return read
}

// next is when to read again; zero before the first read and during one.
func (w *toolWatch) next(resync time.Duration) time.Time {
	switch {
	case w.readAt.IsZero() || w.results != nil:
		return time.Time{}
	case w.vetoed:
		return w.readAt.Add(min(resync, cutoverPause))
	}
	return w.readAt.Add(resync)
}
