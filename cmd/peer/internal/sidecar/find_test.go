package sidecar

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
		s := newServer(&out, Config{}, nil)
		search, cancel := context.WithCancel(t.Context())
		go s.offers.put(search, p2p.Offer{})
		synctest.Wait()
		cancel()
		s.handle(t.Context(), []byte(message("1", "offer", "{}")))
		s.handle(t.Context(), []byte(message("2", "answer_offer", `{"number":1,"accept":true}`)))
		if got := out.String(); !strings.Contains(got, `{"offer":null}`) || !strings.Contains(got, "not open") {
			t.Errorf("the answers are\n%s", got)
		}
	})
}
