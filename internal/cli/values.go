package cli

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// choice is a flag that names one of a few values, in any letter case.
type choice[T any] struct {
	name  string
	among map[string]T
}

func (c *choice[T]) Set(text string) error {
	name := strings.ToLower(strings.TrimSpace(text))
	if _, ok := c.among[name]; !ok {
		return fmt.Errorf("use one of %s", c.names())
	}
	c.name = name
	return nil
}

func (c *choice[T]) String() string { return c.name }
func (c *choice[T]) Type() string   { return "name" }
func (c *choice[T]) value() T       { return c.among[c.name] }
func (c *choice[T]) names() string  { return strings.Join(slices.Sorted(maps.Keys(c.among)), ", ") }

// age is a flag that takes a duration in any letter case, and also in days.
type age time.Duration

var leadingDays = regexp.MustCompile(`^([0-9.]+)d`)

func (a *age) Set(text string) error {
	text = leadingDays.ReplaceAllStringFunc(strings.ToLower(strings.TrimSpace(text)), func(days string) string {
		n, err := strconv.ParseFloat(strings.TrimSuffix(days, "d"), 64)
		if err != nil {
			return days
		}
		return fmt.Sprintf("%fh", 24*n)
	})
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("use a positive duration with its unit, such as 30s, 90m, 12h or 7d")
	}
	*a = age(d)
	return nil
}

func (a *age) String() string {
	if *a == 0 {
		return "0"
	}
	return time.Duration(*a).String()
}

func (a *age) Type() string { return "duration" }

// need is a flag that must have a value. Cobra's own check accepts an empty one,
// such as that of a shell variable that is not set.
type need struct {
	flag  string
	given bool
}

func checkGiven(needs ...need) error {
	var missing []string
	for _, n := range needs {
		if !n.given {
			missing = append(missing, n.flag)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("missing %s: see --help", strings.Join(missing, ", "))
	}
	return nil
}
