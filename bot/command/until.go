package command

import (
	"strconv"
	"strings"
	"time"
)

// longUnits are those that [time.ParseDuration] lacks.
var longUnits = map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour}

// ParseUntil reads a duration from now, such as 8h, 3d or 2w, or a date, which begins at midnight UTC.
func ParseUntil(text string, now time.Time) (time.Time, bool) {
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return date, true
	}
	text = strings.ToLower(text)
	for suffix, unit := range longUnits {
		if number, found := strings.CutSuffix(text, suffix); found {
			count, err := strconv.ParseUint(number, 10, 8)
			return now.Add(time.Duration(count) * unit), err == nil
		}
	}
	duration, err := time.ParseDuration(text)
	return now.Add(duration), err == nil
}
