package apicall

import (
	"regexp"
	"strings"
)

// shortSecret is the length below which a secret is likely to be part of some word.
const shortSecret = 8

// Redact strikes secrets, in any case, out of a cloud's message, which may quote them.
// A short one is struck only as a whole word: "1" or "a" would shred the message,
// and with it the words that say what kind of failure this is.
func Redact(message string, secrets ...string) string {
	for _, secret := range secrets {
		// A cloud's JSON has the replacement character for each byte that is not UTF-8.
		secret = string([]rune(strings.TrimSpace(secret)))
		if len(secret) >= shortSecret {
			message = strings.ReplaceAll(message, secret, "***") // spares a megabyte of user data the pattern
		}
		if secret == "" || len(secret) > len(message) {
			continue
		}
		word := regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(secret) + `($|\W)`)
		for range 2 { // neighbours share a separator, so one pass skips every other
			message = word.ReplaceAllString(message, "${1}***${2}")
		}
	}
	return message
}
