package report

import "strconv"

// Count is a number of messages. When it is not exact it is a lower bound.
type Count struct {
	Value   int64    `json:"value"`
	Exact   bool     `json:"exact"`
	Notices []Notice `json:"notices,omitempty"`
}

// Plural writes a number with its regular noun: "1 message", "3 messages".
func Plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.FormatInt(int64(n), 10) + " " + noun + "s"
}
