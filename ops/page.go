package ops

import (
	"fmt"
	"slices"
	"strconv"

	"fletch/report"
)

// PageInfo says how to get the next page.
type PageInfo struct {
	HasNextPage bool
	EndCursor   *string
}

// window checks `first` and `offset`, and returns that part of a list.
func window[T any](all []T, first, offset, limit int) ([]T, error) {
	switch {
	case first < 0:
		return nil, report.Invalid("first", "`first` is %d. Give 0 or more.", first)
	case offset < 0:
		return nil, report.Invalid("offset", "`offset` is %d. Give 0 or more.", offset)
	case first > limit:
		return nil, report.Exceeded("queues", limit, fmt.Sprintf("`first` is %d", first)).On("first")
	}
	all = all[min(offset, len(all)):]
	return slices.Clone(all[:min(first, len(all))]), nil // or it would keep the rest in memory
}

// checkPageSize bounds the argument that says how long a page is.
func (s *Service) checkPageSize(field string, size int) error {
	switch {
	case size < 1:
		return report.Invalid(field, "`%s` is %d. Give 1 or more.", field, size)
	case size > s.limits.PageSize:
		return report.Exceeded("pageSize", s.limits.PageSize, fmt.Sprintf("`%s` is %d", field, size)).On(field)
	}
	return nil
}

// checkCursor checks the arguments of a page that goes back from a cursor, and returns that.
func (s *Service) checkCursor(first int, after string) (before int64, err error) {
	err = s.checkPageSize("first", first)
	if err == nil && after != "" {
		before, err = parseID(after, "after")
	}
	return before, err
}

// cutPage makes a page of a search that asked for one more than first. If the
// search gave up, resume is where, and the next page goes on from there.
func cutPage[T any](found []T, first int, resume int64, cursor func(T) int64) ([]T, PageInfo) {
	if resume != 0 {
		return found, PageInfo{HasNextPage: true, EndCursor: new(strconv.FormatInt(resume, 10))}
	}
	info := PageInfo{HasNextPage: len(found) > first}
	if found = found[:min(first, len(found))]; len(found) > 0 {
		info.EndCursor = new(strconv.FormatInt(cursor(found[len(found)-1]), 10))
	}
	return found, info
}
