package live

import (
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/tandem/tandem/cmd/internal/view"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestStageRefusesWhatCannotBe(t *testing.T) {
	stage := staged(t, StageConfig{Players: 1})
	refuses := func(order view.Order, why string) {
		t.Helper()
		if err := stage.Do(order); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%+v: %v", order, err)
		}
	}
	refuses(view.Order{Do: view.DoKill}, "last player")
	refuses(view.Order{Do: view.DoCut}, "two players")
	refuses(view.Order{Do: view.DoCut, Other: 5}, "two players")
	for range minSeats - 1 {
		if err := stage.Do(view.Order{Do: view.DoAdd}); err != nil {
			t.Fatal(err)
		}
	}
	refuses(view.Order{Do: view.DoAdd}, "seats are taken")
	stage.Close()
	refuses(view.Order{Do: view.DoAdd}, "ended")
}
