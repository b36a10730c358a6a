package console

import "net/http"

var invitationTemplate = parsePage[struct{}]("invitation.html")

// offerInvitation leaves the token alone, since a link preview or a mail scanner fetches this page too.
func (c *Console) offerInvitation(w http.ResponseWriter, r *http.Request) {
	invitationTemplate.render(c, w, r, http.StatusOK, "You are invited to Countersign", struct{}{})
}

func (c *Console) acceptInvitation(w http.ResponseWriter, r *http.Request) {
	admission, err := c.gate.AcceptInvitation(r.Context(), r.PathValue("token"))
	if err != nil {
		c.explainRefusal(w, r, "That invitation did not sign you in", err, "/")
		return
	}
	c.admit(w, r, admission, passkeysPath)
}
