package shell

import (
	"path"
	"slices"
	"strings"
)

// allBelow ends a path that stands for a folder and everything in it.
const allBelow = "**"

func isAbsolute(name string) bool {
	return strings.HasPrefix(name, "/") || name == "~" || strings.HasPrefix(name, "~/")
}

// slashed writes a Windows path as Git Bash does, and cleans any path.
func slashed(name string) string {
	if len(name) >= 3 && name[1] == ':' && (name[2] == '\\' || name[2] == '/') {
		name = "/" + strings.ToLower(name[:1]) + strings.ReplaceAll(name[2:], `\`, "/")
	} else if strings.HasPrefix(name, `\\`) {
		name = strings.ReplaceAll(name, `\`, "/")
	}
	return path.Clean(name)
}

// resolve returns each path that a word may name. If that cannot be told, it records so in c.
func (w *walker) resolve(c *Command, name word, dirs []string) (paths []string) {
	if name.kind == starting || (name.kind == matching && mayLeadUp(name.text)) {
		c.doubt("the path %s cannot be resolved", name)
		return nil
	}
	if plain := slashed(name.text); isAbsolute(plain) {
		paths = []string{plain}
	} else {
		for _, dir := range dirs {
			paths = append(paths, path.Join(dir, plain))
		}
	}
	// A relative result has climbed out of a home folder whose place is not known.
	leavesHome := strings.HasPrefix(name.text, "~") && !strings.HasPrefix(path.Clean(name.text), "~")
	isLost := func(p string) bool { return !isAbsolute(p) || len(p) > maxWord }
	if len(paths) == 0 || leavesHome || slices.ContainsFunc(paths, isLost) {
		c.doubt("it is not known in which folder it works")
		return nil
	}
	if !w.spend(len(paths) * len(paths[0]) / bytesPerStep) {
		return nil
	}
	return paths
}

// mayLeadUp reports whether a glob could match `..`, or has `..` after a part of unknown depth.
func mayLeadUp(glob string) bool {
	isDeep := false
	for segment := range strings.SplitSeq(glob, "/") {
		if (segment == ".." && isDeep) || (isGlob(segment) && segmentMatches(segment, "..")) {
			return true
		}
		isDeep = isDeep || segment == allBelow
	}
	return false
}

func withAllBelow(paths []string) []string {
	below := make([]string, len(paths))
	for i, p := range paths {
		below[i] = path.Join(strings.TrimSuffix(p, "/"+allBelow), "/", allBelow)
	}
	return below
}

// StaysIn reports whether each of the paths is certainly one of the folders, or inside one.
func StaysIn(paths, folders []string) bool {
	return !slices.ContainsFunc(paths, func(p string) bool {
		p = slashed(p)
		return !slices.ContainsFunc(folders, func(folder string) bool {
			folder = slashed(folder)
			return isAbsolute(folder) && (p == folder || strings.HasPrefix(p, strings.TrimSuffix(folder, "/")+"/"))
		})
	})
}

// MayReach reports whether any of the paths could be one of the places, or inside one, whatever their case.
//
// A place that is an absolute path is also reached by recursion from above. Any other place, such as .env or
// .git/hooks, can be in any folder, and is reached only by a path that names it.
func MayReach(paths, places []string) bool {
	if len(paths) == 0 {
		return false
	}
	split := make([][]string, len(paths))
	for i, p := range paths {
		split[i] = segments(p)
	}
	return slices.ContainsFunc(places, func(place string) bool {
		wanted := names(segments(place))
		if root := wanted[0]; root == "" || root == "~" {
			return slices.ContainsFunc(split, wanted.isEnteredBy)
		}
		return slices.ContainsFunc(split, wanted.isNamedBy)
	})
}

func segments(name string) []string {
	return strings.Split(strings.TrimSuffix(strings.ToLower(slashed(name)), "/"), "/")
}

func (place names) isEnteredBy(p []string) bool {
	for i, want := range place {
		switch {
		case i == len(p):
			return false
		case strings.Contains(p[i], allBelow):
			return true
		case !segmentsOverlap(p[i], want):
			return false
		}
	}
	return true
}

func (place names) isNamedBy(p []string) bool {
	for start := 0; start+len(place) <= len(p); start++ {
		if slices.EqualFunc(p[start:start+len(place)], place, segmentsOverlap) && !isOnlyWildcards(p[start]) {
			return true
		}
	}
	return false
}

// isAmong reports whether the file could be one of the written ones. Both are given as segments.
func isAmong(file []string, written [][]string) bool {
	return slices.ContainsFunc(written, func(other []string) bool {
		if folder := len(other) - 1; other[folder] == allBelow && folder <= len(file) {
			return slices.EqualFunc(file[:folder], other[:folder], segmentsOverlap)
		}
		return slices.EqualFunc(file, other, segmentsOverlap)
	})
}

// isOnlyWildcards is true of a segment that names nothing. Otherwise every * would count as a key file.
func isOnlyWildcards(segment string) bool { return strings.Trim(withoutBrackets(segment), "*?") == "" }

// segmentsOverlap also holds a glob against the shortest name that the place stands for, so that .en? meets .env*.
func segmentsOverlap(segment, place string) bool {
	return segment == place || segmentMatches(place, segment) ||
		segmentMatches(segment, place) || segmentMatches(segment, strings.TrimSuffix(place, "*"))
}

func isGlob(segment string) bool { return strings.ContainsAny(segment, globCharacters) }

// segmentMatches follows the shell, in which only a dot matches the dot that starts a name.
func segmentMatches(glob, name string) bool {
	if !isGlob(glob) || (strings.HasPrefix(name, ".") && !strings.HasPrefix(glob, ".")) {
		return false
	}
	matches, err := path.Match(withoutBrackets(glob), name)
	return matches || err != nil
}

// withoutBrackets lets a bracket expression match anything, since Go's are not the shell's.
func withoutBrackets(glob string) string {
	open := strings.Index(glob, "[")
	if open < 0 {
		return glob
	}
	return glob[:open] + "*" + glob[max(open, strings.LastIndex(glob, "]"))+1:]
}

// isScratch reports whether the path is in a temporary folder, and is not the whole of it.
func (t *Table) isScratch(p string) bool {
	return slices.ContainsFunc(t.TempFolders, func(folder string) bool {
		rest, isInside := strings.CutPrefix(p, folder+"/")
		return isInside && rest != "" && !isGlob(rest[:1])
	})
}
