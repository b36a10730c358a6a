package sweep

import (
	"fmt"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// ParseSchedule reads a cron schedule. It is in UTC, whatever the host's zone, unless it names CRON_TZ.
func ParseSchedule(spec string) (cron.Schedule, error) {
	zoned := strings.TrimSpace(spec)
	if !strings.HasPrefix(zoned, "CRON_TZ=") && !strings.HasPrefix(zoned, "TZ=") {
		zoned = "CRON_TZ=UTC " + zoned
	}
	schedule, err := cron.ParseStandard(zoned + " ") // the parser panics if no space follows the zone
	if err != nil {
		return nil, fmt.Errorf("%q is not a cron schedule: %w", spec, err)
	}
	if schedule.Next(time.Unix(0, 0)).IsZero() {
		return nil, fmt.Errorf("the schedule %q never fires", spec)
	}
	return schedule, nil
}
