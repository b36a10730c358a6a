package hook

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// maxPatchedFiles keeps the hook quick.
const maxPatchedFiles = 1000

// patchedFiles returns the real path of each file that a Codex patch adds, updates, moves or deletes. It counts
// every line that could be a header, so it may list a file too many, but never one too few.
func patchedFiles(cwd, patch string) ([]string, error) {
	var files []string
	for line := range strings.Lines(patch) {
		name, isHeader := patchHeader(line)
		if !isHeader {
			continue
		}
		if name != strings.TrimSpace(name) {
			return nil, errors.New("a file's name in the patch starts with a space; take that out")
		}
		file, err := locate(cwd, name)
		if err != nil {
			return nil, fmt.Errorf("a file in the patch: %w", err)
		}
		files = append(files, file.real)
		if file.real != file.plain { // to move or delete a link changes the link, and not what it leads to
			folder, base := filepath.Split(file.plain)
			files = append(files, filepath.Join(realFolder(folder), base))
		}
		if len(files) > maxPatchedFiles {
			return nil, errors.New("the patch touches too many files; split it")
		}
	}
	if len(files) == 0 {
		return nil, errors.New("the patch names no file")
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

func patchHeader(line string) (name string, ok bool) {
	line = strings.TrimSpace(line)
	for _, marker := range []string{"*** Add File: ", "*** Update File: ", "*** Move to: ", "*** Delete File: "} {
		if name, ok := strings.CutPrefix(line, marker); ok {
			return name, true
		}
	}
	return "", false
}

// shellPatch is a command that does nothing but apply a patch in a folder.
type shellPatch struct{ folder, patch string }

// shellPatchStart matches `cd FOLDER && apply_patch <<'EOF'`, where the cd and the quotes are optional.
var shellPatchStart = lazyRegexp(
	`^(?:cd +([\w./][\w./-]*|'[\w./][^']*'|"[\w./][\w./ -]*") *&& *)?apply_?patch *<< *(\w+|'\w+'|"\w+") *$`)

// parseShellPatch accepts only a form that leaves the shell nothing to expand, and nothing else to run.
func parseShellPatch(command string) (_ shellPatch, ok bool) {
	first, rest, _ := strings.Cut(strings.Trim(command, " \n"), "\n")
	if !strings.Contains(first, "patch") { // spares most commands the regular expression
		return shellPatch{}, false
	}
	match := shellPatchStart().FindStringSubmatch(first)
	if match == nil {
		return shellPatch{}, false
	}
	folder := strings.Trim(match[1], `'"`)
	delimiter := strings.Trim(match[2], `'"`)
	lines := strings.Split(rest, "\n")
	last := len(lines) - 1
	expands := delimiter == match[2] && strings.ContainsAny(rest, "$`\\")
	if expands || slices.Index(lines, delimiter) != last {
		return shellPatch{}, false
	}
	return shellPatch{folder: cmp.Or(folder, "."), patch: strings.Join(lines[:last], "\n")}, true
}
