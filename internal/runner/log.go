package runner

import "sync/atomic"

// Log is what the CLI prints during an apply, unredacted. It is safe for concurrent use, and a nil one drops it.
type Log struct {
	read atomic.Pointer[func() []string]
}

// ReadFrom says where the lines are to be had from now on.
func (l *Log) ReadFrom(read func() []string) {
	if l != nil {
		l.read.Store(&read)
	}
}

// Lines returns those so far. While the apply runs, they end before the first that may hold a secret which is not yet known as one.
func (l *Log) Lines() []string {
	if l == nil || l.read.Load() == nil {
		return nil
	}
	return (*l.read.Load())()
}
