package main

import (
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const indexPath = "docs/README.md"

var (
	checkout       = os.DirFS("../..")
	manualPatterns = []string{
		"README.md", "docs/*.md", "docs/*/*.md", "manifests/*/README.md", "cmd/countersign/tests/README.md",
	}
)

// page is what can be checked in one Markdown file.
type page struct {
	path                  string
	anchors, links, spans []string
	blocks                []codeBlock
}

type codeBlock struct{ language, text string }

func readManual(t *testing.T) (pages []page) {
	t.Helper()
	for _, pattern := range manualPatterns {
		paths, err := fs.Glob(checkout, pattern)
		if err != nil || len(paths) == 0 {
			t.Fatalf("%s matches %q, %v", pattern, paths, err)
		}
		for _, path := range paths {
			source, err := fs.ReadFile(checkout, path)
			if err != nil {
				t.Fatal(err)
			}
			p := page{path: path}
			p.collect(goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source)), source)
			pages = append(pages, p)
		}
	}
	return pages
}

var (
	droppedFromAnchor = regexp.MustCompile(`[^\pL\pN _-]`) // by GitHub
	imageSource       = regexp.MustCompile(`<img src="([^"]+)"`)
)

func (p *page) collect(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.Heading:
		title := droppedFromAnchor.ReplaceAllString(strings.ToLower(wordsOf(node, source)), "")
		p.anchors = append(p.anchors, strings.ReplaceAll(title, " ", "-"))
	case *ast.Link:
		p.links = append(p.links, string(node.Destination))
	case *ast.Image:
		p.links = append(p.links, string(node.Destination))
	case *ast.HTMLBlock:
		for _, image := range imageSource.FindAllSubmatch(node.Lines().Value(source), -1) {
			p.links = append(p.links, string(image[1]))
		}
	case *ast.CodeSpan:
		p.spans = append(p.spans, wordsOf(node, source))
	case *ast.FencedCodeBlock:
		p.blocks = append(p.blocks, codeBlock{string(node.Language(source)), string(node.Lines().Value(source))})
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		p.collect(child, source)
	}
}

func wordsOf(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	var words strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		words.WriteString(wordsOf(child, source))
	}
	return words.String()
}

func TestTheManualsLinksResolveAndTheIndexListsEveryPage(t *testing.T) {
	t.Parallel()
	pages, anchors := readManual(t), map[string][]string{}
	if !pages[0].linksTo(indexPath) {
		t.Errorf("%s does not link to %s", pages[0].path, indexPath)
	}
	index := pages[slices.IndexFunc(pages, func(p page) bool { return p.path == indexPath })]
	for _, p := range pages {
		anchors[p.path] = p.anchors
	}
	for _, p := range pages {
		if p.path != "README.md" && p.path != indexPath && !index.linksTo(p.path) {
			t.Errorf("%s does not link to %s", indexPath, p.path)
		}
		for _, link := range p.links {
			address, err := url.Parse(link)
			if err != nil {
				t.Fatalf("%s: %v", p.path, err)
			}
			if address.IsAbs() {
				continue
			}
			target := p.path
			if address.Path != "" {
				target = path.Join(path.Dir(p.path), address.Path)
			}
			if _, err := fs.Stat(checkout, target); err != nil {
				t.Errorf("%s links to %s: %v", p.path, link, err)
			} else if address.Fragment != "" && !slices.Contains(anchors[target], address.Fragment) {
				t.Errorf("%s links to %s, whose headings are %q", p.path, link, anchors[target])
			}
		}
	}
}

func (p page) linksTo(target string) bool {
	return slices.ContainsFunc(p.links, func(link string) bool {
		file, _, _ := strings.Cut(link, "#")
		return path.Join(path.Dir(p.path), file) == target
	})
}
