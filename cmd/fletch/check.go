package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"fletch/broker"
	"fletch/config"
	"fletch/policy"
	"fletch/report"
	"fletch/store"
)

// checkTimeout bounds one call to a broker, for someone who is waiting.
const checkTimeout = 15 * time.Second

type checkCommand struct {
	brokerFlags
}

// finding is one line of the report: what is well, or what to change.
type finding struct {
	text  string
	fault bool
}

// brokerReport is a broker's finding, and the warnings that go with a broker that can be used.
type brokerReport struct {
	finding
	warnings []string
	// nodes is the node that calls go to, and its backup if that is active too.
	nodes []broker.ActiveNode
}

func (c checkCommand) Run(ctx context.Context) error {
	cfg, err := c.load()
	if err != nil {
		return err
	}
	brokers := cfg.Brokers()
	ofBrokers := make([]brokerReport, len(brokers))
	var checking sync.WaitGroup
	for i, b := range brokers {
		checking.Go(func() { ofBrokers[i] = checkBroker(ctx, b, cfg.Limits) })
	}
	checking.Wait()
	markSplitBrains(ofBrokers)

	ofConfig := finding{text: fmt.Sprintf("The configuration has %s.", report.Plural(len(brokers), "broker"))}
	if len(brokers) == 0 {
		ofConfig = finding{"The configuration has no broker. Add one under `environments`.", true}
	}
	findings, faults := []finding{ofConfig, checkDatabase(ctx, cfg.Database)}, 0
	if err := policy.CheckIssuer(cfg.OIDC); err != nil {
		findings = append(findings, finding{fmt.Sprintf("The issuer %s cannot be used: %v. Give oidc.issuer exactly as its tokens' iss claim has it.", cfg.OIDC.Issuer, err), true})
	} else if cfg.OIDC.Issuer != "" {
		findings = append(findings, finding{text: fmt.Sprintf("The issuer %s answers.", cfg.OIDC.Issuer)})
	}
	var warnings []string
	for _, r := range ofBrokers {
		findings = append(findings, r.finding)
		warnings = append(warnings, r.warnings...)
	}
	for _, f := range findings {
		if f.fault {
			faults++
			fmt.Println("FAULT", f.text)
		} else {
			fmt.Println("ok   ", f.text)
		}
	}
	for _, warning := range warnings {
		fmt.Println("WARN ", warning)
	}
	if faults > 0 {
		return errors.New(report.Plural(faults, "fault") + " to mend")
	}
	return nil
}

// markSplitBrains faults each broker whose node id another active process has too.
func markSplitBrains(reports []brokerReport) {
	var all []broker.ActiveNode
	for _, r := range reports {
		all = append(all, r.nodes...)
	}
	for i, r := range reports {
		if len(r.nodes) == 0 {
			continue
		}
		own := r.nodes[0]
		if twin := slices.IndexFunc(all, func(n broker.ActiveNode) bool { return own.Twins(n.Run) }); twin >= 0 {
			reports[i].finding = finding{broker.SplitBrain(own, all[twin].String()).Message, true}
		}
	}
}

// checkDatabase makes no database: one made by whoever runs the check might not
// be writable by the user who runs the server.
func checkDatabase(ctx context.Context, path config.Database) finding {
	if isNew(path) {
		trial, err := os.CreateTemp(filepath.Dir(path.Reveal()), ".fletch-check")
		if err == nil {
			err = errors.Join(trial.Close(), os.Remove(trial.Name()))
		}
		if err != nil {
			return finding{fmt.Sprintf("The database %s cannot be created: %v. Create its folder, or set `database`.", path, errors.Unwrap(err)), true}
		}
		return finding{text: fmt.Sprintf("The database %s will be created on first use.", path)}
	}
	if err := store.Check(ctx, path); err != nil {
		return finding{fmt.Sprintf("The database %s cannot be used: %v.", path, err), true}
	}
	return finding{text: fmt.Sprintf("The database %s can be read and written.", path)}
}

func checkBroker(ctx context.Context, b config.Broker, limits config.Limits) brokerReport {
	fault := func(err error) brokerReport { return brokerReport{finding: finding{err.Error(), true}} }
	b.Timeout = min(b.Timeout, checkTimeout)
	conn, err := broker.Connect(b, limits)
	if err != nil {
		return fault(err)
	}
	defer conn.Close()
	status, _, err := conn.Reader.Probe(ctx, nil)
	if errors.Is(err, broker.ErrFailedOver) {
		status, _, err = conn.Reader.Probe(ctx, nil)
	}
	if err != nil {
		return fault(err)
	}
	queues, denied, err := conn.Reader.Inventory(ctx)
	if err != nil {
		return fault(err)
	}
	replyLimits, err := conn.Reader.ReplyLimits(ctx)
	if err != nil {
		return fault(err)
	}

	var r brokerReport
	r.nodes = []broker.ActiveNode{{Broker: b.Name, URL: conn.Reader.Node(), Run: status.Run}, conn.Reader.OtherNode(ctx)}
	r.text = fmt.Sprintf("Broker %q is active at %s: Artemis %s, with %s.",
		b.Name, conn.Reader.Node(), status.VersionText, report.Plural(len(queues), "queue"))
	if len(denied) > 0 {
		r.warnings = append(r.warnings, broker.DeniedNotice(b.Name, denied).Message)
	}
	if replyLimits != "" {
		r.warnings = append(r.warnings, fmt.Sprintf("Broker %q has a Jolokia that is set to cut replies short (%s). "+
			"fletch asks for whole ones, and reads again what looks cut. Take that out of its settings.",
			b.Name, replyLimits))
	}
	if b.Wildcards == (config.Wildcards{}) {
		r.warnings = append(r.warnings, checkSyntax(ctx, conn.Reader, b.Name, queues)...)
	}
	if conn.Reader.HasAMQP() {
		if err := conn.Reader.CheckAMQP(ctx); err != nil {
			r.finding = fault(err).finding
		} else {
			r.text += " It answers over AMQP too."
		}
	}
	return r
}

// checkSyntax looks for signs that the broker's wildcards are not the default ones, which its management does not tell.
func checkSyntax(ctx context.Context, reader *broker.Reader, name string, queues []broker.Queue) (warnings []string) {
	diverts, err := reader.Diverts(ctx)
	if err != nil {
		warnings = append(warnings, fmt.Sprintf("The diverts of broker %q cannot be read. %s", name, report.Explain(err)))
	}
	for _, notice := range broker.DivertsDenied(diverts) {
		warnings = append(warnings, fmt.Sprintf("Broker %q: %s", name, notice.Message))
	}
	var addresses []string
	for _, d := range diverts {
		addresses = append(addresses, d.SourceAddress)
	}
	for _, q := range queues {
		addresses = append(addresses, q.Address)
	}
	if at := slices.IndexFunc(addresses, broker.SuggestsOtherSyntax); at >= 0 {
		warnings = append(warnings, fmt.Sprintf("Broker %q has the address %q, which suggests a wildcard syntax other than the default. "+
			"If broker.xml has wildcard-addresses, repeat it in the broker's `wildcards`, or fletch cannot tell where messages go.", name, addresses[at]))
	}
	return warnings
}
