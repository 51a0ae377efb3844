package shell

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// exportFile is where an export goes. A file gets its name only once it is whole.
type exportFile struct {
	file *os.File
	name string
	// temporary is set while file has a name of its own, and is to be removed.
	temporary bool
}

func newExportFile(name string, overwrite bool) (*exportFile, error) {
	if name == "-" {
		return &exportFile{file: os.Stdout}, nil
	}
	out := &exportFile{name: name}
	there, err := os.Stat(name)
	stdout, _ := os.Stdout.Stat()
	switch {
	case os.SameFile(there, stdout) && strings.HasPrefix(name, "/dev/") && name != os.DevNull:
		out.file = os.Stdout
	case err == nil && !there.Mode().IsRegular(): // a pipe or a device
		out.file, err = os.OpenFile(name, os.O_WRONLY, 0)
	case err == nil && there.Size() > 0 && !overwrite:
		return nil, exitf(wrongUsage, "%s is there already, and may be the only copy of its messages. Choose another name, or give --overwrite.", name)
	default:
		if linked, err := filepath.EvalSymlinks(name); err == nil {
			out.name = linked
		}
		out.file, err = os.CreateTemp(filepath.Dir(out.name), filepath.Base(out.name)+".incomplete-*")
		out.temporary = true
	}
	if err != nil {
		return nil, exitf(failed, "%s cannot be written: %v.", name, errors.Unwrap(err))
	}
	return out, nil
}

// keep returns the name that the export has from now on.
func (f *exportFile) keep(complete bool) (name string, err error) {
	if !f.temporary {
		return f.name, nil
	}
	// Its messages may be deleted next.
	if err := errors.Join(f.file.Sync(), f.file.Close()); err != nil {
		return "", err
	}
	if f.temporary = false; !complete {
		return f.file.Name(), nil
	}
	return f.name, os.Rename(f.file.Name(), f.name)
}

func (f *exportFile) discard() {
	if f.temporary {
		_, _ = f.file.Close(), os.Remove(f.file.Name()) // one that stays is named as incomplete
	}
}
