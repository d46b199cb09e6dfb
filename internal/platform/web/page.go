package web

// Paging is the parameters of a list. Embed it in an operation's input.
type Paging struct {
	Page int `query:"page" minimum:"0" maximum:"1000000" doc:"Which page, from 0"`
	Size int `query:"size" minimum:"1" maximum:"500" default:"50" doc:"The most elements on a page"`
}

// Offset returns how many elements come before the page.
func (p Paging) Offset() int { return p.Page * p.Size }

// Page is a part of a list.
type Page[T any] struct {
	Content       []T `json:"content" nullable:"false"`
	TotalElements int `json:"totalElements"`
	TotalPages    int `json:"totalPages"`
	Number        int `json:"number"`
	Size          int `json:"size"`
}

// NewPage returns the page that has content, of a list of total elements.
func NewPage[T any](p Paging, content []T, total int) Page[T] {
	return Page[T]{append([]T{}, content...), total, (total + p.Size - 1) / p.Size, p.Page, p.Size}
}
