//go:build integration

// Package integration tests the provider against Cluster API's own controllers.
package integration

import (
	"log"
	"testing"

	"github.com/billet-go/billet/capi/internal/testenv"
)

var env *testenv.Env

func TestMain(m *testing.M) {
	var err error
	if env, err = testenv.Start(testenv.Options{}); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := env.Stop(); err != nil {
		log.Fatal(err)
	}
}
