package shell

import (
	"cmp"
	"context"
	"strings"

	"fletch/client"
)

type findingsCommand struct {
	listFlags
	MinSeverity string `enum:"info,warning,critical" default:"warning" help:"The mildest to include: info, warning or critical."`
	Limit       int    `default:"1000" help:"At most so many."`
	serverFlags
}

func (findingsCommand) Help() string {
	return `Example:

	fletch findings --watch`
}

func (c findingsCommand) Run(ctx context.Context, s *session) error {
	if err := s.checkBroker(ctx, c.Broker); err != nil {
		return err
	}
	severity := client.Severity(strings.ToUpper(c.MinSeverity))
	if c.Watch {
		variables := map[string]any{"filter": c.filter(), "minSeverity": severity, "first": c.Limit}
		return watch(ctx, s, client.WatchFindings_Operation, variables, func(state *client.WatchFindingsResponse) view { return c.present(state.Findings) })
	}
	found, err := client.Findings(ctx, s.api, c.filter(), severity, c.Limit)
	if err != nil {
		return err
	}
	return s.show(c.present(found.Findings))
}

func (c findingsCommand) present(findings []client.Finding) view {
	if len(findings) == 0 {
		return view{rows: findings, remarks: []string{"There are no findings."}}
	}
	t := table{{"SEVERITY", "FOR", "BROKER", "QUEUE", "CODE", "MESSAGE"}}
	for _, f := range findings {
		t = append(t, []string{string(f.Severity), ago(f.Since), f.Broker, cell(cmp.Or(f.Queue, f.Address)), f.Code, inShellWords(f.Message)})
	}
	return view{findings, t, cutAt(len(findings), c.Limit)}
}
