package billettest

import (
	"cmp"
	"context"
	"sync"
	"time"
)

const (
	// stepTimeout is how long, in virtual time, a step has to succeed.
	stepTimeout = 2 * time.Hour
	// restartDelay is the pause before a step that ended early runs again.
	restartDelay = 15 * time.Second
)

// process stands for the controller under test, which can crash and restart.
type process struct {
	wire *Wire

	mu     sync.Mutex
	cancel context.CancelFunc
	down   bool
	hit    bool
}

// supervise runs step until it returns nil without having crashed.
func (p *process) supervise(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	for {
		life, end := context.WithCancel(ctx)
		p.set(end, false)
		err := step(life)
		end()
		if err == nil && !p.crashed() {
			return nil
		}
		if timeout := sleep(ctx, restartDelay); timeout != nil {
			return cmp.Or(err, timeout)
		}
	}
}

// crash cancels the step, and cuts it off from the cloud in case it carries on.
func (p *process) crash() {
	p.set(nil, true)
}

func (p *process) set(cancel context.CancelFunc, down bool) {
	p.wire.setCut(down)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cancel != nil {
		p.cancel()
	}
	p.cancel, p.down = cancel, down
}

func (p *process) crashed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.down
}

// struck notes that the run's fault has happened.
func (p *process) struck() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hit = true
}
