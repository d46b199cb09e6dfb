package cli

import (
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/detect"
	"github.com/braid-go/braid/internal/platform/platformtest"
)

func TestAlerts(t *testing.T) {
	s := newSite(t)
	assert.Contains(t, s.ok("alerts list --json --detector VOLUME --severity HIGH --type a"), `"totalElements": 0`)
	assert.Contains(t, s.run("alerts resolve 7").stderr, "there is no alert 7")
	assert.NotZero(t, s.run("alerts list --severity DIRE").status)
	assert.Contains(t, platformtest.Client{TB: t, URL: s.url, Token: remoteToken}.Do("GET /api/status", "").Body, `"alertsOpen":0`)

	const one = `{"id":7,"severity":"HIGH","detectorType":"VOLUME","eventType":"a","occurrences":3,"title":"a\u001b has stopped"}`
	assert.Regexp(t, `\n7 .*HIGH +VOLUME +a +3 +open +a\\u001b has stopped\n`, cannedSite(t, 200, `{"content":[`+one+`],"totalElements":1}`).ok("alerts list"))
	assert.Contains(t, cannedSite(t, 200, one).ok("alerts resolve 7"), "Resolved alert 7")
}

func TestDetectSettings(t *testing.T) {
	var config detect.Config
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	registerDetect(flags, &config)
	t.Setenv("BRAID_DETECT_STATISTICAL_WINDOW_MINUTES", "0.5")
	require.NoError(t, fromEnvironment(flags))
	assert.Equal(t, 30*time.Second, config.Window)
	for _, bad := range []string{"0", "-1", "NaN", "1e99", "many"} {
		assert.Error(t, flags.Set("detect.schema.sample-size", bad), bad)
	}
}
