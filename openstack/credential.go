package openstack

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"github.com/billet-go/billet/internal/field"
)

// CredentialOptions chooses from a clouds.yaml, and adds to it. The zero value, or
// nil, gives the defaults.
type CredentialOptions struct {
	// Cloud is the entry to use. It may be empty if the file has only one.
	Cloud string
	// Region replaces the file's.
	Region string
	// CACert holds the certificates to trust, in PEM. It replaces the file's cacert.
	CACert []byte
	// SecureYAML is a secure.yaml, whose values replace those of the clouds.yaml.
	SecureYAML []byte
}

// Credential is one entry of a clouds.yaml, checked but not yet used. Printing it
// shows no secret.
type Credential struct {
	authURL *url.URL
	auth    *tokens.AuthOptions
	region  string
	// endpointType is "public", "internal" or "admin".
	endpointType string
	// overrides replace the catalog's URLs, by service type.
	overrides map[string]string
	tls       *tls.Config
}

// ParseCloudsYAML reads a credential from the bytes of a clouds.yaml, as a Secret
// holds them. They may be in UTF-8 or UTF-16, and at most 1 MiB long.
//
// It makes no request, reads no OS_* variable and opens no file, so the bytes need
// not be trusted: a cacert that is a path needs [CredentialOptions.CACert] in its
// place. Its errors are [billet.FieldError], and repeat no secret.
func ParseCloudsYAML(data []byte, opts *CredentialOptions) (*Credential, error) {
	var o CredentialOptions
	if opts != nil {
		o = *opts
	}
	e, err := readEntry(cloudFiles{clouds: data, secure: o.SecureYAML}, o)
	if err != nil {
		return nil, err
	}
	return e.credential(o, nil)
}

// credential checks e. If readFile is nil, no file that e names is opened.
func (e *entry) credential(o CredentialOptions, readFile func(string) ([]byte, error)) (*Credential, error) {
	c := &Credential{region: e.region, endpointType: e.endpointType(), overrides: map[string]string{}}
	if version := e.text("identity_api_version"); version != "" && !strings.HasPrefix(strings.TrimPrefix(version, "v"), "3") {
		e.fail("identity_api_version", "must be 3")
	}
	if c.authURL = e.url("auth.auth_url"); c.authURL == nil {
		e.require("auth.auth_url", e.text("auth.auth_url"))
	} else if strings.HasSuffix(strings.TrimSuffix(c.authURL.Path, "/"), "/v2.0") {
		e.fail("auth.auth_url", "is for identity API 2; billet needs 3")
	}
	c.auth = e.login()
	c.tls = e.tlsConfig(o.CACert, readFile)
	for _, kind := range serviceTypes() {
		if u := e.url(kind + "_endpoint_override"); u != nil {
			c.overrides[kind] = u.String()
		}
	}
	if err := e.err(); err != nil {
		return nil, err
	}
	return c, nil
}

func (e *entry) endpointType() string {
	key := e.either("interface", "endpoint_type")
	name := strings.TrimSuffix(strings.ToLower(cmp.Or(e.text(key), "public")), "url")
	if name != "public" && name != "internal" && name != "admin" {
		e.fail(key, `must be "public", "internal" or "admin", not %s`, field.Quote(e.text(key)))
	}
	return name
}

// url returns nil if key is unset or wrong. The error does not repeat the value,
// which may hold a password.
func (e *entry) url(key string) *url.URL {
	u, err := url.Parse(e.text(key))
	switch {
	case e.text(key) == "":
	case err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "":
		e.fail(key, "must be a URL that begins with https:// or http://")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		e.fail(key, "must not hold a user, a query or a fragment")
	default:
		return u
	}
	return nil
}

// login works out how to log in, with only what that way needs: gophercloud lets a
// leftover password win over an application credential.
func (e *entry) login() *tokens.AuthOptions {
	const id, name, secret = "auth.application_credential_id", "auth.application_credential_name", "auth.application_credential_secret"
	a := &tokens.AuthOptions{AllowReauth: true}
	method := strings.TrimPrefix(strings.ToLower(e.text("auth_type")), "v3")
	switch {
	case method == "applicationcredential", method == "" && e.text(id)+e.text(name)+e.secret(secret) != "":
		a.ApplicationCredentialSecret = e.require(secret, e.secret(secret))
		if a.ApplicationCredentialID = e.text(id); a.ApplicationCredentialID == "" {
			if a.ApplicationCredentialName = e.text(name); e.require(id, a.ApplicationCredentialName) != "" {
				e.user(a)
			}
		}
	case method == "token", method == "" && e.secret("auth.token") != "" && e.secret("auth.password") == "":
		a.TokenID, a.AllowReauth = e.require("auth.token", e.secret("auth.token")), false
		a.Scope = e.scope()
	case method == "password", method == "":
		a.Password = e.require("auth.password", e.secret("auth.password"))
		e.user(a)
		a.Scope = e.scope()
	default:
		e.fail("auth_type", "is %s; billet can log in with password, v3applicationcredential or token", field.Quote(e.text("auth_type")))
		return a
	}
	e.checkAuthKeys()
	return a
}

func (e *entry) user(a *tokens.AuthOptions) {
	if a.UserID = e.text("auth.user_id"); a.UserID == "" {
		a.Username = e.require("auth.username", e.text("auth.username"))
		a.DomainID, a.DomainName = e.domain("user", "project")
	}
}

func (e *entry) scope() tokens.Scope {
	s := tokens.Scope{TrustID: e.text("auth.trust_id")}
	if s.TrustID != "" {
		return s
	}
	if s.ProjectID = e.text(e.either("auth.project_id", "auth.tenant_id")); s.ProjectID == "" {
		s.ProjectName = e.require("auth.project_name", e.text(e.either("auth.project_name", "auth.tenant_name")))
		s.DomainID, s.DomainName = e.domain("project", "user")
	}
	return s
}

// domain returns the ID or else the name of the domain of a user or project. Each
// falls back on the entry's default, then on the other's.
func (e *entry) domain(of, other string) (id, name string) {
	for _, keys := range [][2]string{
		{"auth." + of + "_domain_id", "auth." + of + "_domain_name"},
		{"auth.domain_id", "auth.domain_name"},
		{e.either("auth.default_domain", "auth.default_domain_id", "default_domain", "default_domain_id"), "auth.default_domain_name"},
		{"auth." + other + "_domain_id", "auth." + other + "_domain_name"},
	} {
		if id = e.text(keys[0]); id != "" {
			return id, ""
		}
		if name = e.text(keys[1]); name != "" {
			return "", name
		}
	}
	e.fail("auth."+of+"_domain_name", `is required with a %s's name; it is often "Default"`, of)
	return "", ""
}

func (e *entry) tlsConfig(ca []byte, readFile func(string) ([]byte, error)) *tls.Config {
	caKey := e.either("cacert", "auth.cacert")
	verify, isBool := boolean(cmp.Or(e.text("verify"), "true"))
	if !isBool { // the Python SDK takes the path of a CA here
		verify, caKey = true, "verify"
	}
	insecure, isBool := boolean(cmp.Or(e.text("insecure"), "false"))
	if !isBool {
		e.fail("insecure", "must be true or false")
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: !verify || insecure}

	if len(ca) > 0 {
		caKey = "cacert"
	} else if !config.InsecureSkipVerify {
		ca = e.pem(caKey, readFile, "give the certificate itself, here or beside the clouds.yaml")
	}
	if len(ca) > 0 {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(plainText(ca)) {
			e.fail(caKey, "the CA holds no certificate in PEM")
		}
	}

	const inline = "put the PEM itself here"
	if cert, key := e.pem("cert", readFile, inline), e.pem("key", readFile, inline); len(cert)+len(key) > 0 {
		if len(key) == 0 {
			key = cert // one file may hold both
		}
		pair, err := tls.X509KeyPair(plainText(cert), plainText(key))
		if err != nil {
			e.fail("cert", "and key must be a matching certificate and private key in PEM")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config
}

// pem returns the PEM that key holds, or that the file which it names does.
func (e *entry) pem(key string, readFile func(string) ([]byte, error), advice string) []byte {
	value := e.text(key)
	if value == "" || strings.Contains(value, "-----BEGIN") {
		return []byte(value)
	}
	if readFile == nil {
		e.fail(key, "names a local file, which billet does not open for a clouds.yaml given as bytes; %s", advice)
		return nil
	}
	data, err := readFile(value)
	if err != nil || len(data) == 0 {
		e.fail(key, "names a file that is empty or cannot be read")
	}
	return data
}

// boolean reads the spellings of YAML 1.1, which the Python SDK uses, quoted or not.
func boolean(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}
