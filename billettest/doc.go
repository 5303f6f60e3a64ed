// Package billettest tests code that uses billet, and drivers that extend it.
//
// Each cloud has a simulator (openstacktest, metaltest, azuretest) that the real
// SDK talks to. All embed a [Wire], which logs requests and makes chosen ones go
// wrong: see [Fault]. [Journals] stands in for the API server that keeps your
// objects, and [Converge] for a controller's work queue.
//
// [Sweep] takes your own reconciler and tries every fault at every request and
// every journal save, checking that the cloud always ends up the same.
// [CheckDriver] and [SweepDriver] hold a [machine.Driver] to its contract.
//
// These three run in testing/synctest bubbles, so hours of waiting take no time.
// They return an error instead of failing the test, as testing/fstest does.
package billettest
