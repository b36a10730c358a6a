package console

import (
	"errors"
	"net/http"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

var problemTemplate = parsePage[problem]("problem.html")

// problem is a page that says why the one asked for cannot be shown.
type problem struct {
	Status int
	Title  string
	Advice string
	// Answer is set after a click, since whoever clicked must learn what came of it even without the card.
	Answer bot.Answer
	// Typed is what the posted form held, and Back the page that it came from.
	Typed []typedText
	Back  string
}

var (
	badForm = problem{
		Status: http.StatusBadRequest,
		Title:  "That form does not fit this page",
		Advice: "Nothing was recorded. Open the page again and retry.",
	}
	signedOut = problem{
		Status: http.StatusUnauthorized,
		Title:  "You are not signed in",
	}
	badTicket = problem{
		Status: http.StatusGone,
		Title:  "That link has expired or was already used",
		Advice: "A link from chat works once, within five minutes.",
	}
	staleSignIn = problem{
		Status: http.StatusBadRequest,
		Title:  "That sign-in has expired, or began in another browser",
		Advice: "Start it again.",
	}
	issuerFailed = problem{
		Status: http.StatusBadGateway,
		Title:  "Single sign-on did not go through",
		Advice: "The server's log says why. Try again.",
	}
	foreignForm = problem{
		Status: http.StatusForbidden,
		Title:  "That form is not from this session",
		Advice: "It came from another site or an earlier sign-in, so nothing was recorded. " +
			"Check who you are signed in as, then open the page again and retry.",
	}
	notFound = problem{
		Status: http.StatusNotFound,
		Title:  "Not found",
		Advice: "There is nothing at this address, or you are not allowed to see it.",
	}
	tooLarge = problem{
		Status: http.StatusRequestEntityTooLarge,
		Title:  "That form is too large",
		Advice: "Nothing was recorded. Go back and shorten it.",
	}
	platformAway = problem{
		Status: http.StatusServiceUnavailable,
		Title:  "Countersign cannot tell whether you may see this",
		Advice: "Your groups could not be checked just now. Try again in a moment.",
	}
	unavailable = problem{
		Status: http.StatusServiceUnavailable,
		Title:  "The database is not answering",
		Advice: "Try again in a moment.",
	}
)

// problemOf translates an error of the gate. Its text goes to the log and never to the visitor.
func (c *Console) problemOf(r *http.Request, err error) problem {
	if errors.Is(err, bot.ErrNotFound) {
		return notFound
	}
	if errors.Is(err, bot.ErrPlatformAway) { // which the gate has logged
		return platformAway
	}
	if r.Context().Err() == nil { // a visitor who left is no fault
		c.log.ErrorContext(r.Context(), "cannot load a console page", "route", r.Pattern, "error", err)
	}
	return unavailable
}

func (c *Console) explain(w http.ResponseWriter, r *http.Request, p problem) {
	if p.Typed == nil {
		p.Typed = typedIn(r.PostForm)
	}
	id, onProposal := policy.ParseID(r.PathValue("id"))
	if onProposal && r.Method == http.MethodPost && p.Status != http.StatusNotFound {
		p.Back = proposalPath(id)
	}
	problemTemplate.render(c, w, r, p.Status, p.Title, p)
}

func (c *Console) explaining(p problem) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { c.explain(w, r, p) })
}
