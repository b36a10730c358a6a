package starter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const folderMode = fs.ModeDir | 0o700

// entry is a file or folder to create.
type entry struct {
	name string
	mode fs.FileMode
	text string
}

// writeAll creates every entry or, if one cannot be, removes those that it has created.
func writeAll(folder string, entries []entry) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	var created []string
	for _, e := range entries {
		path := filepath.Join(folder, e.name)
		err := e.create(path)
		if err == nil {
			created = append(created, path)
			continue
		}
		if errors.Is(err, fs.ErrExist) {
			err = fmt.Errorf("%s already exists, so nothing was written; "+
				"name another folder: countersign init FOLDER", path)
		}
		for _, path := range slices.Backward(created) {
			err = errors.Join(err, os.Remove(path))
		}
		return err
	}
	return nil
}

// create fails if anything is at the path, a dangling link included.
func (e entry) create(path string) error {
	if e.mode.IsDir() {
		return os.Mkdir(path, e.mode.Perm())
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(e.text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
