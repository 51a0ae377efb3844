package shell

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/Khan/genqlient/graphql"
	"github.com/mattn/go-runewidth"

	"fletch/client"
)

const clearScreen = "\x1b[H\x1b[J"

// listFlags picks the rows of a list that can be kept live.
type listFlags struct {
	Pattern string `arg:"" optional:"" predictor:"queue" help:"Only queues with such a name, in which * stands for any run of characters."`
	Broker  string `placeholder:"NAME" predictor:"broker" help:"Only on this broker."`
	Watch   bool   `short:"w" help:"Keep it live until Ctrl-C. With --json, each update is one line."`
}

func (f listFlags) filter() (filter client.QueueFilter) {
	if f.Pattern != "" {
		filter.Names = []string{f.Pattern}
	}
	if f.Broker != "" {
		filter.Brokers = []string{f.Broker}
	}
	return filter
}

// view is one state of a list. The remarks say what the rows do not.
type view struct {
	rows    any
	table   table
	remarks []string
}

func (s *session) show(v view) error {
	err := s.print(v.rows, v.table)
	s.remark(v)
	return err
}

func (s *session) remark(v view) {
	for _, remark := range v.remarks {
		s.say("%s", remark)
	}
}

// watch shows each state of a subscription until Ctrl-C: in place on a terminal, and otherwise one after another.
func watch[T any](ctx context.Context, s *session, document string, variables map[string]any, present func(*T) view) error {
	for state, err := range subscribe[T](ctx, s, &graphql.Request{Query: document, Variables: variables}, true, forever) {
		if err != nil {
			return err
		}
		v := present(state)
		switch width, height, drawable := screen(os.Stdout); {
		case s.JSON:
			err = printJSON(v.rows, "")
			s.remark(v)
		case drawable:
			_, err = fmt.Print(clearScreen + v.frame(width, height))
		default:
			_, err = fmt.Printf("%s\n", v.table)
			s.remark(v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// frame is as much of the view as fits a screen, whose last row is left for a word of a lost connection.
func (v view) frame(width, height int) string {
	top := table{{fmt.Sprintf("Last changed at %s. Ctrl-C ends.", time.Now().Format(time.TimeOnly))}}
	for _, remark := range v.remarks {
		top = append(top, []string{remark})
	}
	lines := strings.Split(strings.TrimSuffix(top.String()+v.table.String(), "\n"), "\n")
	room := height - 2
	for i, text := range lines {
		if room -= max(1, (runewidth.StringWidth(text)+width-1)/width); room < 0 {
			lines = append(lines[:i], fmt.Sprintf("... and %d more", len(lines)-i))
			break
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// cutAt is the remark for a list that is as long as it may be.
func cutAt(rows, limit int) []string {
	if rows < limit {
		return nil
	}
	return []string{fmt.Sprintf("These are the first %d, and there may be more. Raise --limit for those.", limit)}
}
