package apicall

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// Below shortSecret, a secret is likely to be part of some word.
	shortSecret = 8
	// Above longSecret, a pattern could take minutes to match.
	longSecret = 1024
)

// Redact strikes secrets out of a cloud's message, which may quote them in another
// case. A short one is struck only as a whole word: "1" or "a" would shred the
// message, and with it the words that say what kind of failure this is.
func Redact(message string, secrets ...string) string {
	// The longest go first, since one may hold another.
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		// A cloud's JSON has the replacement character for each byte that is not UTF-8.
		switch secret = string([]rune(strings.TrimSpace(secret))); {
		case len(secret) > longSecret:
			message = strings.ReplaceAll(message, secret, "***")
		case len(secret) >= shortSecret:
			message = regexp.MustCompile(`(?i)`+regexp.QuoteMeta(secret)).ReplaceAllLiteralString(message, "***")
		case secret != "":
			word := regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(secret) + `($|\W)`)
			for range 2 { // neighbours share a separator, so one pass skips every other
				message = word.ReplaceAllString(message, "${1}***${2}")
			}
		}
	}
	return message
}
