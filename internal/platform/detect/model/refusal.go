package model

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// The pause after a refusal that names none, and the longest that a provider can ask for.
	usualPause, maxPause = time.Minute, time.Hour
	// maxComplaint is the most bytes that are read of a refusal.
	maxComplaint = 4 << 10
	// statusOverloaded is Anthropic's.
	statusOverloaded = 529
)

// noCredit matches the words of OpenAI and Anthropic for an account that no waiting helps.
var noCredit = regexp.MustCompile(`insufficient_quota|credit_balance_exhausted|_(spend|usage)_limit_(exceeded|reached)|credit balance is too low`)

// Refusal is an answer other than 200 OK. It keeps none of the provider's words.
type Refusal struct {
	Status int
	// Pause is how long no call at all should be made. It is zero if another call may well succeed.
	Pause time.Duration
	// NoCredit is set if the account's credit or quota is used up.
	NoCredit bool
	// WantsCompletionTokens is set if the model takes max_completion_tokens in place of max_tokens.
	WantsCompletionTokens bool
}

func refusalOf(response *http.Response) Refusal {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxComplaint)) // The status is enough.
	r := Refusal{Status: response.StatusCode, Pause: retryAfter(response.Header)}
	invalid, limited := r.Status == http.StatusBadRequest, r.Status == http.StatusTooManyRequests
	r.NoCredit = r.Status == http.StatusPaymentRequired || (invalid || limited) && noCredit.Match(body)
	r.WantsCompletionTokens = invalid && strings.Contains(string(body), "max_completion_tokens")
	switch {
	case r.NoCredit:
		r.Pause = maxPause
	case r.Pause == 0 && (limited || r.Status == statusOverloaded):
		r.Pause = usualPause
	}
	return r
}

// retryAfter reads the headers as the providers' own clients do: milliseconds, seconds, or a date.
func retryAfter(h http.Header) time.Duration {
	var seconds float64
	if n, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil {
		seconds = n / 1000
	} else if n, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil {
		seconds = n
	} else if date, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		seconds = time.Until(date).Seconds()
	}
	if !(seconds > 0) {
		return 0
	}
	return time.Duration(min(seconds, maxPause.Seconds()) * float64(time.Second))
}

// Error gives the status and its likely cause.
func (r Refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the provider has answered %d %s", r.Status, http.StatusText(r.Status)))
	switch {
	case r.NoCredit:
		return text + ": the credit or quota is used up, so check the account's billing"
	case r.Status == statusOverloaded:
		return text + ": it is overloaded"
	case r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden:
		return text + ": check the key"
	case r.Status == http.StatusNotFound:
		return text + ": check the URL and the model"
	case r.Status/100 == 3:
		return text + ": redirects are not followed, so give the final URL"
	}
	return text
}
