package sqlstore

import (
	"database/sql"
	"strings"
	"time"
)

// instant reads a time from milliseconds. NULL is the zero time.
type instant struct{ to *time.Time }

func (i instant) Scan(value any) error {
	var n sql.NullInt64
	err := n.Scan(value)
	if *i.to = (time.Time{}); n.Valid {
		*i.to = time.UnixMilli(n.Int64)
	}
	return err
}

// nullable is a time as it is stored where it may be zero.
func nullable(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UnixMilli()
}

// names reads a list that is joined by commas.
type names struct{ to *[]string }

func (n names) Scan(value any) error {
	var text sql.NullString
	err := text.Scan(value)
	if *n.to = nil; text.String != "" {
		*n.to = strings.Split(text.String, ",")
	}
	return err
}

func joined(names []string) string { return strings.Join(names, ",") }
