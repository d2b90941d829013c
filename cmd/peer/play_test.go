package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/player"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/p2p"
)

// running starts a command that must end well when the test does.
func running(t *testing.T, cmd *cobra.Command, args ...string) (stdin io.Writer, stdout *bufio.Scanner) {
	t.Helper()
	in, feed := io.Pipe()
	printed, out := io.Pipe()
	cmd.SetArgs(append(args, "--log-level", "error"))
	cmd.SetIn(in)
	cmd.SetOut(out)
	cmd.SilenceUsage = true
	done := make(chan error, 1)
	go func() {
		done <- cmd.ExecuteContext(t.Context())
		out.Close()
	}()
	giveUp := time.AfterFunc(30*time.Second, func() { out.CloseWithError(context.DeadlineExceeded) })
	t.Cleanup(func() {
		giveUp.Stop()
		feed.Close()
		printed.Close()
		if err := <-done; err != nil {
			t.Errorf("%s %v: %v", cmd.Name(), args, err)
		}
	})
	return feed, bufio.NewScanner(printed)
}

// awaitLine reads until a line matches, and returns the match.
func awaitLine(t *testing.T, lines *bufio.Scanner, pattern string) string {
	t.Helper()
	var last string
	for wanted := regexp.MustCompile(pattern); lines.Scan(); last = lines.Text() {
		if found := wanted.FindString(lines.Text()); found != "" {
			return found
		}
	}
	t.Fatalf("no line had %s: %v; the last was %s", pattern, lines.Err(), last)
	return ""
}

// pageEvents opens the stream of the page whose address comes next.
func pageEvents(t *testing.T, lines *bufio.Scanner) *bufio.Scanner {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, awaitLine(t, lines, `http://127\.0\.0\.1:\d+/\w+/`)+"events", nil)
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return bufio.NewScanner(response.Body)
}

func TestPlayPrintsHowToJoin(t *testing.T) {
	_, host := running(t, playCommand(), "--name", "Ada", "--listen", "127.0.0.1:0")
	hostPage := pageEvents(t, host)
	join := strings.Fields(awaitLine(t, host, `peer play .*`))[2:]
	typed := strings.Split(strings.ToLower(join[0]), "-") // as if with spaces
	_, guest := running(t, playCommand(), append(typed, "--name", "Bo")...)
	awaitLine(t, pageEvents(t, guest), `"seat":1,"status":"playing"`)
	if passedOn := awaitLine(t, guest, `peer play .*`); passedOn != "peer play "+join[0] {
		t.Errorf("the host invites with %s, and its guest with %s", join[0], passedOn)
	}
	awaitLine(t, hostPage, `"name":"Bo","present":true`)
}

func TestDemoServesAPage(t *testing.T) {
	_, out := running(t, demoCommand(), "--web", "--players", "3", "--rtt", "30ms")
	awaitLine(t, pageEvents(t, out), `"name":"Cy".*"rtt_ms":30`)
}

func TestSidecarShowsItsRoom(t *testing.T) {
	in, out := running(t, serveCommand(), "--stdio", "--web", "--listen", "127.0.0.1:0")
	_, _ = io.WriteString(in, `{"jsonrpc": "2.0", "id": 1, "method": "hello"}`+"\n")
	page := pageEvents(t, out)
	_, _ = io.WriteString(in, `{"jsonrpc": "2.0", "id": 2, "method": "host", "params": {"game": "test/1", "players": 2}}`+"\n")
	awaitLine(t, page, regexp.QuoteMeta(awaitLine(t, out, `"code":"[^"]+"`)))
}

func TestAMissingOrSplitArgumentIsNamed(t *testing.T) {
	for args, says := range map[string]string{"": "give the replay's file", "my match.replay": "in quotes if it has spaces"} {
		if _, err := execute(t, replayCommand(), append(strings.Fields(args), "--json")...); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("replay %s: %v", args, err)
		}
	}
}

func TestPagesRefuseFlagsThatDoNotFit(t *testing.T) {
	for args, says := range map[string]string{"--seats 17": "arena takes 1 to 16", "CODE --seats 2": "host chooses", "no-code": "code"} {
		if _, err := execute(t, playCommand(), strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("play %s: %v", args, err)
		}
	}
	if _, err := execute(t, demoCommand(), "--web", "--json"); err == nil {
		t.Error("demo took --web with --json")
	}
}

var offered = regexp.MustCompile(`"code":"([^"]*)"`)

// awaitOffer returns the first invitation on a page that is wanted.
func awaitOffer(t *testing.T, page *bufio.Scanner, wanted func(string) bool) string {
	t.Helper()
	for {
		if code := offered.FindStringSubmatch(awaitLine(t, page, offered.String()))[1]; wanted(code) {
			return code
		}
	}
}

func TestWhatThePageOffersNeedsNoOtherSetting(t *testing.T) {
	node, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { node.Close() })
	_, host := running(t, playCommand(), "--listen", "127.0.0.1:0", "--rendezvous", node.Addr().String()+"/"+node.Identity().String())
	copied := awaitOffer(t, pageEvents(t, host), func(string) bool { return true })
	_, guest := running(t, playCommand(), copied, "--listen", "127.0.0.1:0")
	awaitLine(t, pageEvents(t, guest), `"seat":1,"status":"playing"`)
}

func TestAnInvitationIsWithdrawnWithItsNode(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- play(ctx, p2p.Options{Listen: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)}, playFlags{seats: 4}, nil, out)
		out.Close()
	}()
	first := strings.Fields(awaitLine(t, bufio.NewScanner(printed), `peer play .*`))[2]
	_, guest := running(t, playCommand(), first, "--listen", "127.0.0.1:0")
	page := pageEvents(t, guest)
	awaitLine(t, page, `"status":"playing"`)
	stop()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	if alone := awaitLine(t, page, `.*"members":\[\{[^{]*\}\].*`); strings.Contains(alone, first) {
		t.Fatalf("with the host gone, the page still offers its node: %s", alone)
	}
	next := awaitOffer(t, page, func(code string) bool { return code != "" })
	_, third := running(t, playCommand(), next, "--listen", "127.0.0.1:0")
	awaitLine(t, pageEvents(t, third), `"status":"playing"`)
}

func TestAPageLearnsWhyItsPeerWasDropped(t *testing.T) {
	options := p2p.Options{Game: arena.FilledName, Listen: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)}
	room, err := p2p.Host(t.Context(), options, player.Rules(2))
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { _ = player.New(room, "").Run(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		room.Close()
	})
	printed, out := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- play(t.Context(), options, playFlags{}, []string{room.Code()}, out)
		out.Close()
	}()
	page := pageEvents(t, bufio.NewScanner(printed))
	awaitLine(t, page, `"status":"playing"`)
	if err := room.Remove(1, ""); err != nil {
		t.Fatal(err)
	}
	awaitLine(t, page, `dropped from the match: the host removed you.*"ended":true`)
	if err := <-done; !strings.Contains(fmt.Sprint(err), "to join again, run: peer play ") {
		t.Errorf("the terminal says: %v", err)
	}
}
