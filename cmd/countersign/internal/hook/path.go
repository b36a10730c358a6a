package hook

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

const (
	// maxPath keeps the hook quick, since an agent may let a call through if a hook times out.
	maxPath  = 4096
	maxLinks = 40
)

// location is a path in the two forms that the hook needs.
type location struct {
	// plain is absolute, with no `.`, `..` or doubled separator. Claude Code remembers a file by this name.
	plain string
	// real is plain with its symbolic links resolved. It is what the policy sees.
	real string
}

// locate reads a path as the agents do, which take out `..` before they follow any link.
func locate(cwd, name string) (location, error) {
	if len(name) > maxPath {
		return location{}, fmt.Errorf("a path may have at most %d bytes", maxPath)
	}
	plain, err := plainPath(cwd, name)
	if err != nil {
		return location{}, err
	}
	// To look at a network share would send the user's credentials to it before anyone has approved.
	if !filepath.IsAbs(plain) || strings.HasPrefix(plain, `\\`) {
		return location{plain, plain}, nil
	}
	var links resolver
	resolved, err := links.resolve(plain)
	return location{plain, resolved}, err
}

var (
	// These match once each backslash has become a slash.
	devicePrefix  = lazyRegexp(`^//[?.]/([A-Za-z]:/)`)
	sharePrefix   = lazyRegexp(`(?i)^//[?.]/UNC/`)
	gitBashDrive  = lazyRegexp(`^/([A-Za-z])/`)
	windowsVolume = lazyRegexp(`^([A-Za-z]:/|//[^/?.][^/]*/+[^/]+)`)
	// windowsAlias matches a stream, a device, and the dots and spaces that some programs drop from a name.
	windowsAlias = lazyRegexp(`[:?]|[. ](/|$)`)
)

// lazyRegexp compiles at first use, since the hook starts anew for every call.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func isWindowsFolder(name string) bool {
	return strings.HasPrefix(name, `\\`) || (strings.IndexByte(name, ':') == 1 && !path.IsAbs(name))
}

// plainPath works on the text alone. The working directory shows which system's rules apply.
func plainPath(cwd, name string) (string, error) {
	switch {
	case isWindowsFolder(cwd):
		return plainWindowsPath(cwd, name)
	case path.IsAbs(name):
		return path.Clean(name), nil
	case path.IsAbs(cwd):
		return path.Join(cwd, name), nil
	default:
		return "", errors.New("the event's cwd must be an absolute path")
	}
}

func plainWindowsPath(cwd, name string) (string, error) {
	volume, rest := splitVolume(name)
	errForm := errors.New(`name the file by a plain path such as C:\app\file, ` +
		"with no device, stream, or dot or space at the end of a name")
	if volume == "" {
		if strings.HasPrefix(rest, "//") {
			return "", errForm
		}
		var folder string
		volume, folder = splitVolume(cwd)
		if !path.IsAbs(rest) {
			rest = folder + "/" + rest
		}
	}
	rest = path.Clean("/" + rest)
	if volume == "" || windowsAlias().MatchString(rest) {
		return "", errForm
	}
	return strings.ReplaceAll(volume+rest, "/", `\`), nil
}

// splitVolume returns a Windows path's drive or share, if it has one, and the rest. Both have forward slashes.
func splitVolume(name string) (volume, rest string) {
	name = gitBashDrive().ReplaceAllString(name, "$1:/")
	name = strings.ReplaceAll(name, `\`, "/")
	name = devicePrefix().ReplaceAllString(name, "$1")
	name = sharePrefix().ReplaceAllString(name, "//")
	volume = windowsVolume().FindString(name)
	rest = name[len(volume):]
	switch {
	case volume == "":
		return "", rest
	case strings.HasPrefix(volume, "//"):
		return "/" + path.Clean(volume), rest
	default:
		return strings.ToUpper(volume[:2]), rest
	}
}

// resolver follows symbolic links, and counts them.
type resolver struct{ followed int }

// resolve also takes a file that does not exist yet, and a link to one, since a write would create it.
func (r *resolver) resolve(name string) (string, error) {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved, nil
	}
	folder, base := filepath.Split(strings.TrimRight(name, string(filepath.Separator)))
	if base == "" {
		return name, nil
	}
	folder, err := r.resolve(folder)
	if err != nil {
		return "", err
	}
	name = filepath.Join(folder, base)
	target, _ := os.Readlink(name) // empty for all but a link
	if target == "" {
		return name, nil
	}
	r.followed++
	if r.followed > maxLinks {
		return "", errors.New("the path leads through too many symbolic links")
	}
	if !filepath.IsAbs(target) {
		target = folder + string(filepath.Separator) + target // Join would take out `..` before the links are followed
	}
	return r.resolve(target)
}
