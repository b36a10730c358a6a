package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// bytesPerStep is the rate at which scripts and paths count towards [MaxSteps].
const bytesPerStep = 64

// walker follows a script's control flow, and gathers its commands.
type walker struct {
	table *Table
	place Place
	// source is the text being walked. It changes inside `sh -c`.
	source   string
	commands []*Command
	// jumps are the states at each `break` and `continue`.
	jumps []state
	steps int
}

func newWalker(table *Table, place Place) *walker {
	place = Place{
		Dir:     slashed(place.Dir),
		Project: slashed(cmp.Or(place.Project, place.Dir)),
		Home:    slashed(cmp.Or(place.Home, "~")),
	}
	return &walker{table: table, place: place}
}

func (w *walker) start() state {
	if !isAbsolute(w.place.Dir) {
		return state{}
	}
	return state{dirs: []string{w.place.Dir}}
}

// spend reports whether there is room for more work.
func (w *walker) spend(steps int) bool {
	w.steps += steps
	return w.steps <= MaxSteps
}

// begin adds a command, before any that its words hold.
func (w *walker) begin(text string) *Command {
	c := &Command{Text: brief(text), Effect: Read, Why: usualReasons[Read]}
	w.commands = append(w.commands, c)
	return c
}

func (w *walker) between(start, end syntax.Pos) string {
	to := min(int(end.Offset()), len(w.source))
	return w.source[min(int(start.Offset()), to):to]
}

func (w *walker) textOf(node syntax.Node) string { return w.between(node.Pos(), node.End()) }

func (w *walker) script(text string, in state) {
	if len(text) > MaxLength {
		w.begin(text).doubt("it is too long to check")
		return
	}
	// Bash keeps a carriage return as part of a word, and the parser does not.
	if strings.ContainsAny(text, "\r\x00") {
		w.begin(text).doubt("it has a control character")
		return
	}
	if !w.spend(len(text) / bytesPerStep) {
		return
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(text), "")
	if err != nil {
		w.begin(text).doubt("it cannot be read as Bash (%s)", brief(err.Error()))
		return
	}
	outer := w.source
	w.source = text
	w.list(file.Stmts, in)
	w.source = outer
}

func (w *walker) list(statements []*syntax.Stmt, in state) outcome {
	out := leaving(in)
	for _, statement := range statements {
		out = w.statement(statement, out.either())
	}
	if len(statements) != 1 {
		out.output = nil
	}
	return out
}

func (w *walker) statement(s *syntax.Stmt, in state) outcome {
	if !w.spend(1) {
		return leaving(in)
	}
	c := w.begin(w.statementText(s))
	inner := in
	for _, redirect := range s.Redirs {
		inner = w.redirect(c, redirect, inner)
	}
	out := w.command(c, s.Cmd, inner)
	out.succeeded.input = in.input
	out.failed.input = in.input
	if len(s.Redirs) > 0 { // one that cannot be opened skips the command
		out.failed = out.failed.or(in)
	}
	if s.Negated {
		out.succeeded, out.failed = out.failed, out.succeeded
	}
	if s.Background {
		return leaving(in)
	}
	return out
}

// statementText leaves out the bodies of here-documents, and the separator at the end.
func (w *walker) statementText(s *syntax.Stmt) string {
	end := s.Pos()
	if s.Cmd != nil {
		end = s.Cmd.End()
	}
	for _, redirect := range s.Redirs {
		if redirect.Word.End().After(end) {
			end = redirect.Word.End()
		}
	}
	return w.between(s.Pos(), end)
}

func (w *walker) command(c *Command, node syntax.Command, in state) outcome {
	switch node := node.(type) {
	case nil:
	case *syntax.CallExpr:
		return w.call(c, node, in)
	case *syntax.DeclClause:
		return leaving(w.declare(c, node, in))
	case *syntax.BinaryCmd:
		return w.binary(node, in)
	case *syntax.Block:
		return w.list(node.Stmts, in)
	case *syntax.Subshell:
		w.list(node.Stmts, in)
	case *syntax.TimeClause:
		if node.Stmt != nil {
			return w.statement(node.Stmt, in)
		}
	case *syntax.IfClause:
		return leaving(w.branch(node, in))
	case *syntax.CaseClause:
		return leaving(w.choose(c, node, in))
	case *syntax.WhileClause:
		return leaving(w.while(node, in))
	case *syntax.ForClause:
		return leaving(w.each(c, node, in))
	case *syntax.TestClause:
		w.test(c, node.X, in)
	case *syntax.FuncDecl:
		c.doubt("it defines a function, which can change what any name means")
		w.nested(node, in)
	default:
		c.doubt("it uses shell syntax that is not checked")
		w.nested(node, in)
	}
	return leaving(in)
}

// nested gathers the commands inside syntax that is not followed otherwise.
func (w *walker) nested(node syntax.Node, in state) {
	syntax.Walk(node, func(inner syntax.Node) bool {
		statement, isStatement := inner.(*syntax.Stmt)
		if isStatement {
			w.statement(statement, in)
		}
		return !isStatement
	})
}

func (w *walker) binary(node *syntax.BinaryCmd, in state) outcome {
	left := w.statement(node.X, in)
	switch node.Op {
	case syntax.AndStmt:
		right := w.statement(node.Y, left.succeeded)
		return outcome{succeeded: right.succeeded, failed: left.failed.or(right.failed)}
	case syntax.OrStmt:
		right := w.statement(node.Y, left.failed)
		return outcome{succeeded: left.succeeded.or(right.succeeded), failed: right.failed}
	default:
		piped := in
		piped.input = left.output
		right := w.statement(node.Y, piped)
		out := leaving(in.or(right.either())) // some shells run the last part of a pipe themselves
		out.output = right.output
		return out
	}
}

func (w *walker) branch(node *syntax.IfClause, in state) state {
	if node == nil {
		return in
	}
	condition := w.list(node.Cond, in)
	taken := w.list(node.Then, condition.succeeded).either()
	return taken.or(w.branch(node.Else, condition.failed))
}

func (w *walker) choose(c *Command, node *syntax.CaseClause, in state) state {
	w.value(c, node.Word, in)
	for _, item := range node.Items {
		for _, pattern := range item.Patterns {
			w.value(c, pattern, in)
		}
		in = in.or(w.list(item.Stmts, in).either()) // one item can fall through to the next
	}
	return in
}

func (w *walker) while(node *syntax.WhileClause, in state) state {
	var ended state
	looped := w.repeat(in, func(s state) state {
		ended = w.list(node.Cond, s).either()
		return w.list(node.Do, ended).either()
	})
	return looped.or(ended)
}

func (w *walker) each(c *Command, node *syntax.ForClause, in state) state {
	loop, overWords := node.Loop.(*syntax.WordIter)
	if !overWords || node.Select || !loop.InPos.IsValid() {
		c.doubt("it uses a kind of loop that is not checked")
		w.nested(node, in)
		return in
	}
	w.checkVariable(c, loop.Name.Value)
	items := w.fields(c, loop.Items, in)
	if len(items) == 0 { // its body is still listed
		items = []word{unresolved()}
	}
	return w.repeat(in, func(s state) state {
		after := s
		for _, item := range items {
			after = after.or(w.list(node.Do, s.with(loop.Name.Value, item.single())).either())
		}
		return after
	})
}

// repeat walks a loop's body until another round would teach nothing new.
func (w *walker) repeat(in state, body func(state) state) state {
	for w.spend(1) {
		first := len(w.jumps)
		next := in.or(body(in))
		for _, jump := range w.jumps[first:] { // they stay, since `break 2` reaches an outer loop
			next = next.or(jump)
		}
		if next.equal(in) {
			break
		}
		in = next
	}
	return in
}

var comparesNumbers = []syntax.BinTestOperator{
	syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr,
}

// test checks [[ … ]]. Bash runs the commands in an array's index wherever it reads text as a number or a name.
func (w *walker) test(c *Command, node syntax.TestExpr, in state) word {
	switch node := node.(type) {
	case *syntax.Word:
		return w.value(c, node, in)
	case *syntax.ParenTest:
		w.test(c, node.X, in)
	case *syntax.UnaryTest:
		w.test(c, node.X, in)
		if node.Op == syntax.TsVarSet || node.Op == syntax.TsRefVar {
			c.doubt("it reads text as the name of a variable")
		}
	case *syntax.BinaryTest:
		left := w.test(c, node.X, in)
		right := w.test(c, node.Y, in)
		if slices.Contains(comparesNumbers, node.Op) && (!left.isNumber() || !right.isNumber()) {
			c.doubt(notANumber)
		}
	}
	return unresolved()
}
