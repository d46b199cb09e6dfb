package explain

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/braid-go/braid/internal/platform/detect/model"
)

// errUseless is the error of a call that has been paid for, and may well go the same way again.
var errUseless = errors.New("the model has given no explanation")

// reply is what a model has said.
type reply struct {
	text string
	// cut is set if it has run out of tokens, and declined if it or a filter has refused.
	cut, declined bool
}

// explanation returns up to maxAnswer bytes of plain text, which end in an ellipsis if there was to be more.
func (r reply) explanation() (string, error) {
	text := plain(r.text)
	if strings.HasPrefix(text, "<think>") { // Some servers leave a model's reasoning in its answer.
		_, text, _ = strings.Cut(text, "</think>")
		text = strings.TrimSpace(text)
	}
	switch {
	case r.declined:
		return "", fmt.Errorf("%w: it has declined", errUseless)
	case text == "" && r.cut:
		return "", fmt.Errorf("%w: it has spent its tokens on reasoning, so choose one that reasons less", errUseless)
	case text == "":
		return "", errUseless
	case r.cut || len(text) > maxAnswer:
		return model.Cut(text, maxAnswer-len("…")) + "…", nil
	}
	return text, nil
}

// plain returns a text without the characters that steer a terminal or reorder text.
func plain(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			return -1
		}
		return r
	}, text))
}
