package ops

import "sync"

// keyLocks lets one request at a time work with each key.
type keyLocks struct{ held sync.Map }

func (k *keyLocks) hold(key string) (release func()) {
	mine := make(chan struct{})
	for other, taken := k.held.LoadOrStore(key, mine); taken; other, taken = k.held.LoadOrStore(key, mine) {
		<-other.(chan struct{})
	}
	return func() {
		k.held.Delete(key)
		close(mine)
	}
}
