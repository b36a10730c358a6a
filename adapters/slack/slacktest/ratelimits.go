package slacktest

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"
)

// LiftRateLimits lets the app call the methods as often as it likes, or every method if none is named. It is
// for floods, and for tests whose clock stands still.
func (s *Server) LiftRateLimits(methods ...Method) {
	defer s.lock.Edit()()
	if len(methods) == 0 {
		methods = slices.Collect(maps.Keys(endpoints))
	}
	s.unlimited = append(s.unlimited, methods...)
}

// EnforceRateLimits applies the lowest rate that Slack promises for each method. That is the default.
func (s *Server) EnforceRateLimits() {
	defer s.lock.Edit()()
	s.unlimited = nil
}

// overLimit returns how long the app should have waited. It needs the lock.
func (s *Server) overLimit(m Method, e endpoint, p params) time.Duration {
	if slices.Contains(s.unlimited, m) {
		return 0
	}
	key, burst := string(m), e.perMinute
	if e.perChannel {
		key, burst = key+" "+p["channel"], 1
	}
	if s.limiters[key] == nil {
		s.limiters[key] = rate.NewLimiter(rate.Every(time.Minute/time.Duration(e.perMinute)), burst)
	}
	now := s.clock.Now()
	reservation := s.limiters[key].ReserveN(now, 1)
	delay := reservation.DelayFrom(now)
	if delay > 0 {
		reservation.CancelAt(now)
	}
	return delay
}
