package rpc

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tandem/tandem/p2p"
)

func TestAnOfferEndsWithItsSearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		s := connTo(t.Context(), t, &out)
		search, cancel := context.WithCancel(t.Context())
		go s.peer.offers.put(search, p2p.Offer{})
		synctest.Wait()
		cancel()
		s.Handle([]byte(message("1", "offer", "{}")))
		s.Handle([]byte(message("2", "answer_offer", `{"number":1,"accept":true}`)))
		if got := out.String(); !strings.Contains(got, `{"offer":null}`) || !strings.Contains(got, "not open") {
			t.Errorf("the answers are\n%s", got)
		}
	})
}
