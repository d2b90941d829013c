package authority_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/tandem/tandem/authority"
)

func ExampleElect() {
	best := authority.Elect([]authority.Candidate{
		{Peer: 0, Score: 1},
		{Peer: 1, Score: 2, RTT: 20 * time.Millisecond, Load: 50},
		{Peer: 2, Score: 2, RTT: 60 * time.Millisecond},
	})
	fmt.Println(best.Peer, authority.Elect(nil).Peer)
	// Output: 2 -1
}

// A rival's short lead counts for nothing. Its lasting one wins.
func ExampleChallenge() {
	challenge := authority.Challenge{Margin: 1, Dwell: 200 * time.Millisecond}
	for i, rival := range []float64{12, 12, 11, 12, 12, 12} {
		if now := time.Duration(i) * 100 * time.Millisecond; challenge.Won(now, 10, rival) {
			fmt.Println("the owner gives way at", now)
		}
	}
	// Output: the owner gives way at 500ms
}

func ExampleTerms_Validate() {
	err := authority.Terms{Elect: true, Rest: time.Second}.Validate()
	fmt.Println(errors.Is(err, authority.ErrInvalid), err)
	// Output: true invalid terms: an entity that is elected cannot also return to the host at rest
}
