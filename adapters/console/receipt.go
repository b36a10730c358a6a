package console

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/countersign-bot/countersign/bot"
)

const (
	receiptCookie   = "countersign_receipt"
	receiptLifetime = time.Minute
	// maxReceipt is how many compressed bytes fit in a cookie, once they are signed and encoded.
	maxReceipt = 1500
)

var errReceiptTooLarge = errors.New("the answer does not fit in a cookie")

// receipt carries the answer to a post across the redirect that follows it, so that a reload repeats nothing.
// It is a cookie, because with a query parameter anyone could write a link that claims a decision, and because
// another replica may serve the next page.
type receipt struct {
	Answer bot.Answer
	// Refused is the post of a refused command. It refills the form, so that a typo can be corrected.
	Refused url.Values
	// Typed is what a refused form held.
	Typed []typedText
}

// redirectWith leads to the page that shows the receipt. It reports false, and writes nothing, if the receipt
// has a card or typed text that does not fit. The caller must then show it at once.
func (c *Console) redirectWith(w http.ResponseWriter, r *http.Request, s session, path string, left receipt) bool {
	err := c.sessions.leaveReceipt(w, s, path, left)
	if err != nil && (left.Answer.Card != nil || left.Typed != nil) {
		return false
	}
	if err != nil {
		err = c.sessions.leaveReceipt(w, s, path, receipt{Answer: left.Answer})
	}
	if err != nil {
		c.log.WarnContext(r.Context(), "cannot show the answer to a post", "path", path, "error", err)
	}
	http.Redirect(w, r, path, http.StatusSeeOther)
	return true
}

// receiptScope is signed with a receipt, so that it shows in no other session and on no other page.
func (s session) receiptScope(path string) string { return receiptCookie + ":" + s.CSRF + ":" + path }

// leaveReceipt keeps a receipt for the session's next look at the page.
func (ss *sessions) leaveReceipt(w http.ResponseWriter, s session, path string, left receipt) error {
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.DefaultCompression) // fails only for an unknown level
	if err := errors.Join(json.NewEncoder(packer).Encode(left), packer.Close()); err != nil {
		return err
	}
	if packed.Len() > maxReceipt {
		return errReceiptTooLarge
	}
	value, err := ss.codec.Encode(s.receiptScope(path), packed.Bytes())
	if err != nil {
		return err
	}
	ss.setCookie(w, receiptCookie, value, receiptLifetime)
	return nil
}

// takeReceipt returns what leaveReceipt kept for this page, once, and otherwise nothing.
func (ss *sessions) takeReceipt(w http.ResponseWriter, r *http.Request, s session) receipt {
	var packed []byte
	cookie, err := r.Cookie(ss.fullName(receiptCookie))
	if err != nil || ss.codec.Decode(s.receiptScope(r.URL.Path), cookie.Value, &packed) != nil {
		return receipt{}
	}
	ss.setCookie(w, receiptCookie, "", -time.Second)
	var taken receipt
	if json.NewDecoder(flate.NewReader(bytes.NewReader(packed))).Decode(&taken) != nil {
		return receipt{}
	}
	return taken
}
