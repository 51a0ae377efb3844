package bulk

import (
	"context"
	"slices"
)

// Leave stops this server's actions on these brokers, as a shutdown would. It returns once they
// have ended their holds. A call that stays out for longer than a pause would wait is left to finish.
func (m *Manager) Leave(brokerNames []string) {
	waiting, cancel := context.WithTimeout(m.life, stopWait)
	defer cancel()
	for _, j := range m.interruptOn(brokerNames) {
		select {
		case <-j.ended:
		case <-waiting.Done():
		}
	}
}

func (m *Manager) interruptOn(brokerNames []string) (interrupted []*job) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, j := range m.jobs {
		if slices.ContainsFunc(j.brokers, func(name string) bool { return slices.Contains(brokerNames, name) }) {
			j.interrupt()
			interrupted = append(interrupted, j)
		}
	}
	return interrupted
}

func (a *Action) brokers() []string {
	if a.TargetBroker != nil {
		return []string{a.Broker, *a.TargetBroker}
	}
	return []string{a.Broker}
}
