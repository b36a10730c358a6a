package record

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/store"
)

const hashBytes = 16

// Salts holds the salt of each content part that an auditor may check. Each is derived from the proposal's
// salt, the part's name and its value, so it confirms no guess at any other part or any other value.
type Salts map[store.Part]store.PartHash

func shortHash(text []byte) store.PartHash {
	sum := sha256.Sum256(text)
	return store.PartHash(base64.RawURLEncoding.EncodeToString(sum[:hashBytes]))
}

// plainHash has no salt. It is empty for a value that is stored as nothing.
func plainHash(value any) store.PartHash {
	// What cannot be encoded cannot be stored either, so the store reports it.
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if string(text) == "{}" {
		return ""
	}
	return shortHash(text)
}

func saltOf(proposalSalt string, part store.Part, plain store.PartHash) store.PartHash {
	return shortHash([]byte(proposalSalt + " " + string(part) + " " + string(plain)))
}

func salted(salt, plain store.PartHash) store.PartHash { return shortHash([]byte(salt + " " + plain)) }

func (all parts) plainHashes() store.Hashes {
	hashes := make(store.Hashes, len(all))
	for part, value := range all {
		if plain := plainHash(value); plain != "" {
			hashes[part] = plain
		}
	}
	return hashes
}

// Hashes returns what the audit entries must hold of the record, and names the content that lacks a salt.
func (r Record) Hashes(salts Salts) (hashes store.Hashes, unsalted []store.Part) {
	hashes = r.split().plainHashes()
	for part, plain := range hashes {
		salt, given := salts[part]
		switch {
		case !IsContent(part):
		case given:
			hashes[part] = salted(salt, plain)
		default:
			delete(hashes, part)
			unsalted = append(unsalted, part)
		}
	}
	return hashes, unsalted
}

// Salts returns the salts of the record's content.
func (r Record) Salts(proposalSalt string) Salts {
	salts := Salts{}
	for part, value := range r.split() {
		if !IsContent(part) {
			continue
		}
		if plain := plainHash(value); plain != "" {
			salts[part] = saltOf(proposalSalt, part, plain)
		}
	}
	return salts
}

// Changes returns the hashes for the entry of a step: of every part if the proposal was not covered before,
// and otherwise of those that the step changed. So no part is hashed twice, and one that was tampered with
// does not get a fresh hash from an unrelated step.
func Changes(before, after store.Proposal) store.Hashes {
	if !before.Covered() {
		return Of(after).split().hashes(after.Coverage.Salt)
	}
	old := unmasked(before).split()
	r := unmasked(after)
	changed := r.split()
	var removed []store.Part
	for part := range old {
		// The entry that records an erasure stands for all that it removes.
		if _, kept := changed[part]; !kept && after.Erased() == before.Erased() {
			removed = append(removed, part)
		}
	}
	maps.DeleteFunc(changed, func(part store.Part, value any) bool {
		return kindOf(part) == terms || reflect.DeepEqual(value, old[part])
	})

	hashes := changed.hashes(after.Coverage.Salt)
	for _, part := range removed {
		hashes[part] = ""
	}
	return hashes
}

func (all parts) hashes(proposalSalt string) store.Hashes {
	hashes := all.plainHashes()
	for part, plain := range hashes {
		if IsContent(part) {
			hashes[part] = salted(saltOf(proposalSalt, part, plain), plain)
		}
	}
	return hashes
}

// AnswerHash returns the hash that the proposal's audit entry gets for that answer, or "" if there is no answer.
func AnswerHash(p store.Proposal, answer string) store.PartHash {
	if answer == "" {
		return ""
	}
	return parts{Answer: answer}.hashes(p.Coverage.Salt)[Answer]
}
