// Package bench measures what billet costs: API calls, time under a rate limit,
// CPU and memory. It has only tests and benchmarks. The tests assert the call
// counts; docs/performance.md has the figures and the method.
package bench
