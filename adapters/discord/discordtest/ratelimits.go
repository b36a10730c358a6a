package discordtest

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	rateWindow        = 5 * time.Second
	messagesPerWindow = 5
)

// bucket is an allowance that is renewed all at once.
type bucket struct {
	remaining int
	reset     time.Time
}

func (b *bucket) renew(now time.Time, size int, window time.Duration) {
	if !now.Before(b.reset) {
		*b = bucket{size, now.Add(window)}
	}
}

func (b *bucket) take() bool {
	if b.remaining == 0 {
		return false
	}
	b.remaining--
	return true
}

// EnforceRateLimits allows, in 5 seconds, 5 posts, 5 edits and 5 pages of history in each channel, and one Identify.
func (s *Server) EnforceRateLimits() {
	defer s.lock.Edit()()
	s.buckets = map[string]*bucket{}
}

func (s *Server) bucket(key string, size int) *bucket {
	if s.buckets[key] == nil {
		s.buckets[key] = &bucket{}
	}
	s.buckets[key].renew(s.clock.Now(), size, rateWindow)
	return s.buckets[key]
}

// throttle carries the call out if its bucket allows.
func (s *Server) throttle(e endpoint, c call) reply {
	if s.buckets == nil || !slices.Contains([]Method{PostMessage, UpdateMessage, UploadFile, History}, e.method) {
		return e.carryOut(c)
	}
	b := s.bucket(e.verb+c.PathValue("channel"), messagesPerWindow)
	resetAfter := b.reset.Sub(s.clock.Now())
	answer := throttled(resetAfter, false)
	if b.take() {
		answer = e.carryOut(c)
		answer.header = http.Header{}
	}
	answer.header.Set("X-RateLimit-Bucket", strings.ToLower(e.verb)+"-message")
	answer.header.Set("X-RateLimit-Limit", strconv.Itoa(messagesPerWindow))
	answer.header.Set("X-RateLimit-Remaining", strconv.Itoa(b.remaining))
	answer.header.Set("X-RateLimit-Reset", fmt.Sprintf("%.3f", float64(b.reset.UnixMilli())/1000))
	answer.header.Set("X-RateLimit-Reset-After", fmt.Sprintf("%.3f", resetAfter.Seconds()))
	return answer
}

func throttled(retryAfter time.Duration, global bool) reply {
	header := http.Header{}
	header.Set("Retry-After", strconv.Itoa(int(math.Ceil(retryAfter.Seconds()))))
	header.Set("X-RateLimit-Scope", "user")
	if global {
		header.Set("X-RateLimit-Scope", "global")
		header.Set("X-RateLimit-Global", "true")
	}
	body := object{"message": "You are being rate limited.", "retry_after": retryAfter.Seconds(), "global": global}
	return reply{status: http.StatusTooManyRequests, header: header, body: body}
}
