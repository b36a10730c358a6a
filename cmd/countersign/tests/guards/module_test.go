package guards

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// root is the module's folder.
const root = "../../../.."

var testDeclaration = regexp.MustCompile(`(?m)^func (Test\w+)\(`)

// testFolders maps the name of each test in the module to the folders that declare it.
var testFolders = sync.OnceValues(func() (map[string][]string, error) {
	folders := map[string][]string{}
	return folders, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git", entry.Name() == "node_modules":
			if entry.IsDir() {
				return fs.SkipDir
			}
		case strings.HasSuffix(path, "_test.go"):
			source, err := os.ReadFile(path)
			for _, found := range testDeclaration.FindAllStringSubmatch(string(source), -1) {
				folders[found[1]] = append(folders[found[1]], filepath.Dir(path))
			}
			return err
		}
		return nil
	})
})

// folderOf returns the folder of the one test with that name.
func folderOf(t *testing.T, test string) string {
	t.Helper()
	folders, err := testFolders()
	must(t, err)
	if len(folders[test]) != 1 {
		t.Fatalf("%s is declared in %q, want exactly one package", test, folders[test])
	}
	return folders[test][0]
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, file))
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
