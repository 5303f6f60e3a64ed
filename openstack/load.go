package openstack

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/billet-go/billet"
)

// LoadCloudsYAML finds a credential as the openstack command does, for programs that
// a person runs. It is the one function of billet that reads the environment.
//
// The file is $OS_CLIENT_CONFIG_FILE, or else the first clouds.yaml in the working
// directory, ~/.config/openstack and /etc/openstack. A secure.yaml or
// clouds-public.yaml beside it or in those places is merged in, and the certificates
// that it names are read. OS_CLOUD and OS_REGION_NAME fill in what opts leave empty.
// If no cloud is named and OS_AUTH_URL is set, the credential is taken from the OS_*
// variables of an openrc file instead.
func LoadCloudsYAML(opts *CredentialOptions) (*Credential, error) {
	var o CredentialOptions
	if opts != nil {
		o = *opts
	}
	env := environment()
	o.Cloud, o.Region = cmp.Or(o.Cloud, env["OS_CLOUD"]), cmp.Or(o.Region, env["OS_REGION_NAME"])
	if o.Cloud == "" && env["OS_AUTH_URL"] != "" {
		return openRC(env, o.Region).credential(o, readLimited)
	}
	files, err := findFiles(env)
	if err != nil {
		return nil, err
	}
	if len(o.SecureYAML) > 0 {
		files.secure = o.SecureYAML
	}
	e, err := readEntry(files, o)
	if err != nil {
		return nil, err
	}
	if e.text("cacert") == "" && env["OS_CACERT"] != "" {
		e.values["cacert"] = scalar(env["OS_CACERT"])
	}
	return e.credential(o, readLimited)
}

func environment() map[string]string {
	env := map[string]string{}
	for _, variable := range os.Environ() { //nolint:forbidigo // reading it is this helper's job
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	return env
}

func scalar(value string) yaml.Node {
	return yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

// openRC returns the entry that the OS_* variables spell out.
func openRC(env map[string]string, region string) *entry {
	e := &entry{path: "environment", region: region, values: mapping{}}
	for name, value := range env {
		if key, ok := strings.CutPrefix(strings.ToLower(name), "os_"); ok {
			if authKey.MatchString(key) {
				key = "auth." + key
			}
			e.values[key] = scalar(value)
		}
	}
	return e
}

func findFiles(env map[string]string) (files cloudFiles, err error) {
	dirs := []string{"."}
	if config := env["XDG_CONFIG_HOME"]; config != "" {
		dirs = append(dirs, filepath.Join(config, "openstack"))
	}
	if home, err := os.UserHomeDir(); err == nil {
		dirs = append(dirs, filepath.Join(home, ".config", "openstack"))
	}
	dirs = append(dirs, "/etc/openstack")

	path, clouds, err := findFile(env["OS_CLIENT_CONFIG_FILE"], "clouds", dirs)
	if err != nil {
		return files, err
	}
	if path == "" {
		return files, billet.Errorf(billet.ErrNotFound, "there is no clouds.yaml in %s; set OS_CLIENT_CONFIG_FILE to its path", strings.Join(dirs, ", "))
	}
	dirs = append([]string{filepath.Dir(path)}, dirs...)
	_, secure, secureErr := findFile(env["OS_CLIENT_SECURE_FILE"], "secure", dirs)
	_, public, publicErr := findFile("", "clouds-public", dirs)
	return cloudFiles{clouds, secure, public}, billet.Join(secureErr, publicErr)
}

// findFile reads the file at given, or else the first with the name in dirs. The path
// is empty if there is none.
func findFile(given, name string, dirs []string) (path string, data []byte, err error) {
	paths := []string{given}
	if given == "" {
		paths = nil
		for _, dir := range dirs {
			paths = append(paths, filepath.Join(dir, name+".yaml"), filepath.Join(dir, name+".yml"))
		}
	}
	for _, path := range paths {
		data, err := readLimited(path)
		switch {
		case err == nil:
			return path, data, nil
		case given != "" || !errors.Is(err, fs.ErrNotExist):
			return "", nil, &billet.Error{Kind: billet.ErrInvalid, Message: err.Error(), Err: err}
		}
	}
	return "", nil, nil
}

// readLimited reads enough of a file to tell that it is too long.
func readLimited(path string) ([]byte, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			path = filepath.Join(home, rest)
		}
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxCloudsYAML+1))
}
