package localbroker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// filling keeps brokers that start together from doing the same work twice.
var filling sync.Mutex

// cached returns the directory of that name in the user's cache, and has fill
// make its contents if it is not there yet. The directory appears whole or not
// at all, so neither an interruption nor another process can spoil it.
func cached(name string, fill func(dir string) error) (dir string, err error) {
	userCache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a place to keep Artemis: %w", err)
	}
	root := filepath.Join(userCache, "fletch")
	dir = filepath.Join(root, name)

	filling.Lock()
	defer filling.Unlock()
	if exists(dir) {
		return dir, nil
	}
	if err := os.MkdirAll(root, 0o755); err != nil {
		return "", err
	}
	partial, err := os.MkdirTemp(root, "partial-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(partial)) }()
	if err := fill(partial); err != nil {
		return "", err
	}
	// The rename fails, harmlessly, if another process finished first.
	if err := os.Rename(partial, dir); err != nil && !exists(dir) {
		return "", err
	}
	return dir, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
