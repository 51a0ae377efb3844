package shell

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"fletch/client"
)

// brokersAtOnce bounds the brokers that are asked for a queue at one time.
const brokersAtOnce = 8

// queueFlags names one queue.
type queueFlags struct {
	Queue  string `arg:"" predictor:"queue" help:"The queue's exact name."`
	Broker string `placeholder:"NAME" predictor:"broker" help:"Its broker. It may be left out when just one has the queue."`
}

// brokerToRead returns the queue's broker. One that cannot be asked is passed over, with a notice.
func (s *session) brokerToRead(ctx context.Context, q queueFlags) (string, error) {
	name, silent, err := s.findBroker(ctx, q)
	if len(silent) > 0 {
		s.say("This is %q on %s. %s could not be asked, and may have such a queue too.", q.Queue, name, strings.Join(silent, ", "))
	}
	return name, err
}

// brokerToWrite returns the queue's broker only if no other can be meant.
func (s *session) brokerToWrite(ctx context.Context, q queueFlags) (string, error) {
	name, silent, err := s.findBroker(ctx, q)
	if len(silent) > 0 {
		return "", exitf(wrongUsage, "%s has the queue %q, but %s could not be asked and may have one too. Give --broker.", name, q.Queue, strings.Join(silent, ", "))
	}
	return name, err
}

// findBroker asks the brokers themselves, since the shared sample lacks a queue that has just been made.
func (s *session) findBroker(ctx context.Context, q queueFlags) (name string, silent []string, err error) {
	if q.Broker != "" {
		return q.Broker, nil, nil
	}
	listed, err := client.Brokers(ctx, s.api)
	if err != nil {
		return "", nil, err
	}
	brokers := listed.Brokers
	if len(brokers) == 1 {
		return brokers[0].Name, nil, nil
	}

	has, failures := make([]bool, len(brokers)), make([]error, len(brokers))
	var asking errgroup.Group
	asking.SetLimit(brokersAtOnce)
	for i, broker := range brokers {
		if broker.State != client.BrokerStateBackup {
			asking.Go(func() error {
				found, err := client.FindQueue(ctx, s.api, broker.Name, q.Queue)
				has[i], failures[i] = found.Queue != nil, err
				return err
			})
		}
	}
	err = asking.Wait()

	var holders []string
	for i, broker := range brokers {
		if has[i] {
			holders = append(holders, broker.Name)
		} else if failures[i] != nil {
			silent = append(silent, broker.Name)
		}
	}
	switch {
	case len(holders) == 1:
		return holders[0], silent, nil
	case len(holders) > 1:
		return "", nil, exitf(wrongUsage, "Several brokers have a queue %q: %s. Give --broker.", q.Queue, strings.Join(holders, ", "))
	case err != nil:
		return "", nil, err
	}
	return "", nil, exitf(refused, "NOT_FOUND: No broker has a queue %q that you may view. `fletch queues` lists them.", q.Queue)
}

func noQueue(broker, queue string) error {
	return exitf(refused, "NOT_FOUND: There is no queue %q on a broker %q that you may view. `fletch queues` lists them.", queue, broker)
}

func (s *session) brokerNames(ctx context.Context) (names []string, err error) {
	listed, err := client.Brokers(ctx, s.api)
	for _, broker := range listed.Brokers {
		names = append(names, broker.Name)
	}
	return names, err
}

// checkBroker keeps a mistyped --broker, or a token with no grant, from passing for an empty list.
func (s *session) checkBroker(ctx context.Context, name string) error {
	names, err := s.brokerNames(ctx)
	switch {
	case err != nil:
		return err
	case len(names) == 0:
		return exitf(refused, "There is no broker that you may view. The token needs a grant of `broker.view`.")
	case name != "" && !slices.Contains(names, name):
		return exitf(refused, "NOT_FOUND: There is no broker %q that you may view. There are: %s.", name, strings.Join(names, ", "))
	}
	return nil
}
