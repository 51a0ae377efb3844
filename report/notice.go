package report

import "fmt"

// Notice is something that a person should be told beside an answer.
type Notice struct {
	// Code is a stable word. A test fails for one that docs/codes.md lacks.
	Code    string `json:"code"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
}

// Level says how much a notice matters.
type Level string

// The levels of a notice.
const (
	Info    Level = "INFO"
	Warning Level = "WARNING"
)

// Infof returns a notice that explains. Its message is one or more whole sentences.
func Infof(code, format string, args ...any) Notice {
	return Notice{Code: code, Level: Info, Message: fmt.Sprintf(format, args...)}
}

// Warnf returns a notice of a risk, or of an answer that may mislead.
func Warnf(code, format string, args ...any) Notice {
	return Notice{Code: code, Level: Warning, Message: fmt.Sprintf(format, args...)}
}
