package main

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/openstack/openstacktest"
)

func output(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	err := run(t.Context(), args, &out)
	return regexp.MustCompile(`[0-9a-f][0-9a-f-]{15,}`).ReplaceAllString(out.String(), "ID"), err
}

func TestTheFlavorLivesAndDiesWithItsWorkers(t *testing.T) {
	out, err := output(t, "-workers", "1")
	require.NoError(t, err)
	assert.Equal(t, `flavor created: billet-vID
gpu-example-0: running on billet-1c-2048m-1gpu-ID, as openstack:///ID
gpu-example-0: gone
flavor deleted: billet-vID
`, out)
}

func TestMatch(t *testing.T) {
	out, err := output(t, "-match")
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(out, "running on gpu.a100"))
	assert.NotContains(t, out, "flavor")
}

func TestTooFewGPUsStillTearsDown(t *testing.T) {
	out, err := output(t, "-workers", "3")
	require.ErrorIs(t, err, billet.ErrNoCapacity)
	assert.Equal(t, 2, strings.Count(out, "running"))
	assert.Equal(t, 3, strings.Count(out, "gone"))
	assert.Contains(t, out, "flavor deleted")
}

func TestANamedCloudWithoutAdmin(t *testing.T) {
	sim := openstacktest.New(nil)
	server := httptest.NewServer(sim)
	defer server.Close()
	file := filepath.Join(t.TempDir(), "clouds.yaml")
	require.NoError(t, os.WriteFile(file, sim.CloudsYAML(server.URL), 0o600))
	t.Setenv("OS_CLIENT_CONFIG_FILE", file)
	// Hide the user's own settings, which could name another cloud.
	for _, name := range []string{"secure.yaml", "clouds-public.yaml"} {
		require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(file), name), nil, 0o600))
	}
	for _, name := range []string{"OS_CLIENT_SECURE_FILE", "OS_REGION_NAME", "OS_CACERT"} {
		t.Setenv(name, "")
	}

	_, err := output(t, "-cloud", "tenant")
	require.ErrorIs(t, err, billet.ErrDenied)
	assert.Empty(t, sim.Resources())
}
