package main

import (
	"errors"
	"sync"
	"sync/atomic"
)

// inParallel calls do for each number of a range, on several goroutines. Each stops at its first error.
func inParallel[N int | uint64](goroutines int, from, count N, do func(N) error) error {
	var next atomic.Uint64
	var workers sync.WaitGroup
	errs := make([]error, goroutines)
	for w := range errs {
		workers.Go(func() {
			for i := N(next.Add(1) - 1); i < count && errs[w] == nil; i = N(next.Add(1) - 1) {
				errs[w] = do(from + i)
			}
		})
	}
	workers.Wait()
	return errors.Join(errs...)
}
