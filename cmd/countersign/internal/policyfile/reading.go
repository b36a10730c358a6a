package policyfile

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
)

// Reading is what the file held at one moment, or why it could not be read.
type Reading struct {
	Source []byte
	Err    error
	file   identity
}

func read(path string) Reading {
	source, err := os.ReadFile(path)
	if err != nil {
		return Reading{Err: err}
	}
	file, err := identify(path)
	if err != nil {
		return Reading{Err: err}
	}
	return Reading{Source: source, file: file}
}

func (r Reading) same(other Reading) bool {
	return bytes.Equal(r.Source, other.Source) && (r.Err == nil) == (other.Err == nil)
}

// identity is the file that a path leads to.
type identity struct {
	target string // the path, with its links resolved
	isLink bool   // of the path's last element
	info   fs.FileInfo
}

func identify(path string) (identity, error) {
	entry, err := os.Lstat(path)
	if err != nil {
		return identity{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return identity{}, err
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil { // some kinds of mount can be read and not resolved
		target = path
	}
	return identity{target: target, isLink: entry.Mode()&fs.ModeSymlink != 0, info: info}, nil
}

// replaces reports whether the file was put in the old one's place in one step. Being a different file is not
// enough: an editor may move the old file or link away, and then write a new one slowly.
func (f identity) replaces(old identity) bool {
	linkSwapped := f.target != old.target && (f.isLink || !old.isLink)
	return linkSwapped || (!os.SameFile(f.info, old.info) && renamedSinceWritten(f.target))
}
