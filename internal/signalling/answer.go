package signalling

import (
	"slices"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

// Contact is a member that a joiner can ask to be let in. In an Answer, the room's key has signed both fields.
type Contact struct {
	ID       wire.ID
	Identity wire.Identity
}

// Answer is what a node has said to a request, once it has been checked.
type Answer struct {
	Ticket   relay.Ticket // for a knock or a registration
	Contacts []Contact    // for a knock, the likeliest host first
	Held     bool         // for a registration: another lineage holds the code
	Reply    Message      // for any other request, and in place of any answer if it is Moved
}

// CheckAnswer decodes a node's answer, and fails if it is a refusal, or does not suit the request.
func CheckAnswer(request Message, answer []byte) (Answer, error) {
	reply, err := Decode(answer)
	if err != nil {
		return Answer{}, err
	}
	k, knocked := request.(Knock)
	switch reply := reply.(type) {
	case Moved:
		return Answer{Reply: reply}, nil
	case Page:
		if request.kind() == kindQuery && !slices.ContainsFunc(reply.Rooms, func(l Listed) bool { return l.Validate() != nil }) {
			return Answer{Reply: reply}, nil
		}
	case Seeking:
		if request.kind() == kindSeek {
			return Answer{Reply: reply}, nil
		}
	case Refusal:
		return Answer{}, RefusalFor(string(reply))
	case Registered:
		if request.kind() == kindRegister || request.kind() == kindPublish {
			return Answer{Ticket: reply.Ticket, Held: reply.Held}, nil
		}
	case Opened:
		if knocked && reply.Count > 0 && reply.Count <= MaxContacts {
			return checkContacts(k, reply)
		}
	}
	return Answer{}, ErrBadMessage
}

func checkContacts(k Knock, reply Opened) (Answer, error) {
	answer := Answer{Ticket: reply.Ticket}
	for _, s := range reply.Contacts[:reply.Count] {
		// A zero identity would have Dial accept any key.
		if s.Claim.Code != k.Code || s.Claim.Identity == (wire.Identity{}) || !s.Valid() {
			return Answer{}, ErrForgedHost
		}
		answer.Contacts = append(answer.Contacts, Contact{s.Claim.ID, s.Claim.Identity})
	}
	return answer, nil
}
