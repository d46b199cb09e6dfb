//go:build unix

package kafka

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
)

const (
	streamsProject = "testdata/pom.xml"
	streamsSource  = "testdata/StreamsCopy.java"
	mapperSource   = "testdata/OrderMapper.java"
)

var streamsWarmUps = flag.Int("streams.warmups", 3, "the whole copies that warm the JVM up before Kafka Streams is timed")

func copyByStreams(j *job) cost { return runStreams(j, "copy") }

// runStreams runs Kafka Streams in a JVM, which reports its own cost. The task is "copy" or "map".
func runStreams(j *job, task string) cost {
	home := installStreams(j)
	report := run(j, "java", "-Xms1g", "-Xmx1g", "-XX:+UseParallelGC",
		"-cp", home+string(os.PathListSeparator)+filepath.Join(home, "*"), "StreamsCopy",
		j.brokerList(), j.from, j.to, j.group, strconv.Itoa(partitions), strconv.Itoa(j.records),
		strconv.FormatInt(j.cutoff.UnixMilli(), 10), j.compression,
		j.cluster.Topic(partitions), strconv.Itoa(*streamsWarmUps), j.TempDir(), task)
	var took cost
	_, err := fmt.Sscan(report, &took.wall, &took.cpu)
	require.NoError(j, err, report)
	return took
}

// installStreams returns a directory in the user's cache with the jars and the
// compiled program. It is made once for each version of the sources.
func installStreams(j *job) string {
	version := sha256.New()
	for _, name := range []string{streamsProject, streamsSource, mapperSource} {
		text, err := os.ReadFile(name)
		require.NoError(j, err)
		version.Write(text)
	}
	cache, err := os.UserCacheDir()
	require.NoError(j, err)
	home := filepath.Join(cache, "braid", "bench", fmt.Sprintf("streams-%x", version.Sum(nil)[:6]))
	if _, err := os.Stat(home); err == nil {
		return home
	}
	// The rename keeps an interrupted download from passing for a whole one.
	work := fmt.Sprint(home, ".", os.Getpid())
	defer os.RemoveAll(work)
	run(j, "mvn", "--batch-mode", "--quiet", "--file", streamsProject, "-DoutputDirectory="+work,
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies")
	run(j, "javac", "-cp", filepath.Join(work, "*"), "-d", work, streamsSource, mapperSource)
	require.NoError(j, os.Rename(work, home))
	return home
}

// run returns the output of a program that must succeed.
func run(j *job, program string, args ...string) string {
	var stderr strings.Builder
	cmd := exec.CommandContext(j.Context(), program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(j, err, "%s: %s%s", program, stdout, &stderr)
	return string(stdout)
}
