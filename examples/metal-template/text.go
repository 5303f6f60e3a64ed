package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 4 << 20

// readText reads a file as editors save it: UTF-8 or UTF-16, with or without a
// byte order mark.
func readText(file string) (string, error) {
	in := os.Stdin
	if file != "-" {
		var err error
		if in, err = os.Open(file); err != nil {
			return "", err
		}
		defer in.Close()
	}
	data, err := io.ReadAll(io.LimitReader(in, maxFileBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxFileBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", file, maxFileBytes>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(data), err
}

// explain adds to a YAML syntax error the usual causes that are hard to see.
func explain(err error, text string) error {
	for _, cause := range []struct{ pattern, name string }{
		{`(?m)^ *\t`, "is indented with a tab"}, {`\x{A0}`, "has a no-break space"}, {"(?m)^```", "is a Markdown fence"},
	} {
		if at := regexp.MustCompile(cause.pattern).FindStringIndex(text); at != nil {
			return fmt.Errorf("%w (line %d %s)", err, strings.Count(text[:at[0]], "\n")+1, cause.name)
		}
	}
	return err
}

var (
	variable    = regexp.MustCompile(`\$\{[^}\n]*\}`)
	reference   = regexp.MustCompile(`^\$\{\s*([A-Za-z_]\w*)\s*(?:(:?)[-=](.*))?\}$`)
	placeholder = regexp.MustCompile(`\x{E000}([0-9]+)\x{E001}`)
)

// variables expands ${NAME} and ${NAME:=default}, as clusterctl does. It swaps
// them for placeholders before the YAML is parsed, and for their values after. So
// a value cannot break the YAML, a comment needs no variables, and an error can
// say where the variable is.
type variables struct {
	lookup func(name string) (string, bool)
	hidden []string
}

func (v *variables) hide(text string) string {
	return variable.ReplaceAllStringFunc(text, func(ref string) string {
		v.hidden = append(v.hidden, ref)
		return mask(len(v.hidden) - 1)
	})
}

// expand returns text with its variables filled in, and the first problem.
func (v *variables) expand(text string) (expanded, problem string) {
	expanded = placeholder.ReplaceAllStringFunc(text, func(mark string) string {
		i, err := strconv.Atoi(placeholder.FindStringSubmatch(mark)[1])
		if err != nil || i >= len(v.hidden) {
			return mark
		}
		value, why := v.value(v.hidden[i])
		if problem == "" {
			problem = why
		}
		return value
	})
	return expanded, problem
}

// blank returns the name of a variable in text that is set to nothing and has no
// default, or "".
func (v *variables) blank(text string) string {
	for i, ref := range v.hidden {
		m := reference.FindStringSubmatchIndex(ref)
		if m == nil || m[6] >= 0 || !strings.Contains(text, mask(i)) {
			continue
		}
		if value, set := v.lookup(ref[m[2]:m[3]]); set && strings.TrimSpace(value) == "" {
			return ref[m[2]:m[3]]
		}
	}
	return ""
}

func mask(i int) string { return fmt.Sprintf("\uE000%d\uE001", i) }

func (v *variables) value(ref string) (value, problem string) {
	m := reference.FindStringSubmatchIndex(ref)
	if m == nil {
		return "", ref + " is neither ${NAME} nor ${NAME:=default}"
	}
	name, hasDefault := ref[m[2]:m[3]], m[6] >= 0
	value, set := v.lookup(name)
	switch {
	case hasDefault && (!set || value == "" && m[5] > m[4]):
		return strings.Trim(ref[m[6]:m[7]], `"`), ""
	case !set:
		return "", "the variable " + name + " is not set"
	}
	return value, ""
}
