package openstack

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/internal/field"
)

// gophercloud has a parser too, but it reads OS_* variables, opens the files that the
// bytes name, and quotes secrets in its errors. This one works on YAML's nodes, which
// also keep a password such as 0123 as it was written.

const (
	// maxCloudsYAML is the most that a Kubernetes Secret holds.
	maxCloudsYAML = 1 << 20
	// maxKeys bounds the clouds of a file, and the settings and regions of one.
	maxKeys = 1000
)

var (
	// syntaxError matches the parser's messages that quote none of the input.
	syntaxError = regexp.MustCompile(`^yaml: ((line \d+: )?(did not find|could not find|found |mapping |block |invalid leading|control char)[^"]*)$`)
	// authKey matches what an auth section may hold. A typo there could log in to the
	// wrong domain, whereas the rest of an entry is open to every tool's own settings.
	authKey = regexp.MustCompile(`^(auth_url|username|user_id|password|token|trust_id|cacert|allow_reauth|system_scope|default_domain|` +
		`(project|tenant|domain|user_domain|project_domain|default_domain)_(id|name)|application_credential_(id|name|secret))$`)
)

// cloudFiles are a clouds.yaml and the two files that may go with it.
type cloudFiles struct{ clouds, secure, public []byte }

// mapping is a YAML mapping, with its merges applied.
type mapping map[string]yaml.Node

// entry is one cloud's settings, with those under auth as "auth.KEY". Its methods
// record what is wrong and carry on.
type entry struct {
	path, region string
	values       mapping
	errs         field.Errors
	failed       map[string]bool
}

func readEntry(files cloudFiles, o CredentialOptions) (*entry, error) {
	clouds, err := readClouds("clouds.yaml", files.clouds, "clouds")
	secure, secureErr := readClouds("secure.yaml", files.secure, "clouds")
	public, publicErr := readClouds("clouds-public.yaml", files.public, "public-clouds")
	if err := billet.Join(err, secureErr, publicErr); err != nil {
		return nil, err
	}
	name, err := chooseCloud(clouds, o.Cloud)
	if err != nil {
		return nil, err
	}

	e := &entry{path: field.Key("clouds", name), values: mapping{}}
	e.overlay(clouds[name])
	key := e.either("profile", "cloud")
	if profile, known := public[e.text(key)]; known {
		e.values = mapping{}
		e.overlay(profile)
		e.overlay(clouds[name])
	}
	e.overlay(secure[name])
	e.chooseRegion(o.Region)
	if e.text(key) != "" && e.text("auth.auth_url") == "" {
		e.fail("auth.auth_url", "is required, since no clouds-public.yaml with the %s %s was read", key, field.Quote(e.text(key)))
	}
	return e, e.err()
}

// readClouds returns the entries under key, or none if the file is empty.
func readClouds(file string, data []byte, key string) (mapping, error) {
	fail := func(format string, args ...any) (mapping, error) {
		return nil, &billet.FieldError{Path: file, Reason: fmt.Sprintf(format, args...)}
	}
	if len(data) > maxCloudsYAML {
		return fail("is longer than the limit of %d bytes", maxCloudsYAML)
	}
	var root yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(plainText(data))); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			top, why := asMapping(root)
			if why != "" {
				return fail("%s", why)
			}
			clouds, why := asMapping(top[key])
			if why != "" {
				return fail("%q %s", key, why)
			}
			return clouds, nil
		case err != nil:
			if m := syntaxError.FindStringSubmatch(err.Error()); m != nil {
				return fail("is not YAML: %s", m[1])
			}
			return fail(`is not YAML; a value that begins with "*" needs quotes`)
		case len(document.Content) == 0 || isNull(*document.Content[0]):
		case !root.IsZero():
			return fail("has a second document at line %d; put all clouds in one", document.Line)
		default:
			root = *document.Content[0]
		}
	}
}

// plainText returns data as UTF-8 with no byte order mark.
func plainText(data []byte) []byte {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) >= 2 && order.Uint16(data) == 0xFEFF {
			units := make([]uint16, len(data)/2)
			for i := range units {
				units[i] = order.Uint16(data[2*i:])
			}
			return []byte(string(utf16.Decode(units[1:])))
		}
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF"))
}

func resolve(n yaml.Node) yaml.Node {
	if n.Kind == yaml.AliasNode {
		return *n.Alias
	}
	return n
}

func isNull(n yaml.Node) bool { return n.IsZero() || n.ShortTag() == "!!null" }

// asMapping decodes n, or says why it cannot without quoting it.
func asMapping(n yaml.Node) (m mapping, why string) {
	switch n = resolve(n); {
	case isNull(n):
		return nil, ""
	case n.Kind != yaml.MappingNode:
		return nil, fmt.Sprintf("must be a mapping of keys to values (line %d)", n.Line)
	}
	// The decoder compares every pair of keys, and its error would quote them.
	if len(n.Content) > 2*maxKeys {
		return nil, fmt.Sprintf("has more than %d keys (line %d)", maxKeys, n.Line)
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		if first, ok := lines[pair[0].Value]; ok {
			return nil, fmt.Sprintf("has the same key at lines %d and %d", first, pair[0].Line)
		}
		lines[pair[0].Value] = pair[0].Line
	}
	if n.Decode(&m) != nil {
		return nil, fmt.Sprintf("has a key or a merge that cannot be read (line %d)", n.Line)
	}
	return m, ""
}

func chooseCloud(clouds mapping, name string) (string, error) {
	var errs field.Errors
	names := slices.Sorted(maps.Keys(clouds))
	switch _, found := clouds[name]; {
	case len(names) == 0:
		errs.Add("clouds.yaml", `has no entry under "clouds"`)
	case name == "" && len(names) == 1:
		return names[0], nil
	case name == "":
		errs.Add("clouds.yaml", "has several clouds, so name one of %s", field.Quote(strings.Join(names, ", ")))
	case !found:
		errs.Add("clouds.yaml", "has no cloud %s, only %s", field.Quote(name), field.Quote(strings.Join(names, ", ")))
	}
	return name, errs.Err()
}

// overlay lets the settings in n replace those that e has.
func (e *entry) overlay(n yaml.Node) {
	values, why := asMapping(n)
	if why != "" {
		e.fail("", "%s", why)
	}
	auth, why := asMapping(values["auth"])
	if why != "" {
		e.fail("auth", "%s", why)
	}
	set := func(prefix string, from mapping) {
		for _, key := range slices.Sorted(maps.Keys(from)) {
			if value := resolve(from[key]); !isNull(value) {
				e.values[prefix+strings.ReplaceAll(key, "-", "_")] = value
			}
		}
	}
	set("", values)
	set("auth.", auth)
}

// chooseRegion settles the region, and applies the values that the entry has for it.
func (e *entry) chooseRegion(asked string) {
	e.region = cmp.Or(asked, e.text("region_name"))
	list := e.values["regions"]
	if !list.IsZero() && list.Kind != yaml.SequenceNode {
		e.fail("regions", "must be a list (line %d)", list.Line)
		return
	}
	if len(list.Content) > maxKeys {
		e.fail("regions", "has more than %d entries", maxKeys)
		return
	}
	var names []string
	for _, item := range list.Content {
		name, details := resolve(*item).Value, mapping{}
		if name == "" {
			details, _ = asMapping(*item) // what is no mapping has no name
			name = resolve(details["name"]).Value
		}
		if name == "" {
			e.fail("regions", "has an entry with no name (line %d)", item.Line)
		}
		if names = append(names, name); name == e.region || e.region == "" && len(list.Content) == 1 {
			e.region = name
			e.overlay(details["values"])
			return
		}
	}
	if len(names) > 0 {
		e.fail("region_name", "must be one of the regions that the entry lists: %s", field.Quote(strings.Join(names, ", ")))
	}
}

// checkAuthKeys reports a key under auth that billet does not know. It gives only the
// line: where a space is missing after a colon, the key holds the value too.
func (e *entry) checkAuthKeys() {
	for _, key := range slices.Sorted(maps.Keys(e.values)) {
		if name, ok := strings.CutPrefix(key, "auth."); ok && !authKey.MatchString(name) {
			e.fail("auth", "has a key at line %d that is misspelt, or belongs beside auth", e.values[key].Line)
		}
	}
}

// secret returns a value exactly as it was written.
func (e *entry) secret(key string) string {
	n := e.values[key]
	if !n.IsZero() && (n.Kind != yaml.ScalarNode || !strings.HasPrefix(n.ShortTag(), "!!") || n.ShortTag() == "!!binary") {
		e.fail(key, "must be plain text; put quotes round it (line %d)", n.Line)
		return ""
	}
	return n.Value
}

func (e *entry) text(key string) string { return strings.TrimSpace(e.secret(key)) }

// either returns the first of keys that is set, or else the first.
func (e *entry) either(keys ...string) string {
	return keys[max(0, slices.IndexFunc(keys, func(key string) bool { return e.text(key) != "" }))]
}

func (e *entry) require(key, value string) string {
	if value == "" {
		e.fail(key, "is required")
	}
	return value
}

// fail records the first thing that is wrong with key.
func (e *entry) fail(key, format string, args ...any) {
	if e.failed == nil {
		e.failed = map[string]bool{}
	}
	if !e.failed[key] {
		e.failed[key] = true
		e.errs.Add(key, format, args...)
	}
}

func (e *entry) err() error {
	var errs field.Errors
	errs.Nest(e.path, e.errs.Err())
	return errs.Err()
}
