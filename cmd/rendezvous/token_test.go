package main

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/cmd/rendezvous/internal/admission"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
)

const tokenSecret = "a-token-secret-that-only-tests-use"

func printToken(args ...string) (string, error) {
	var out strings.Builder
	root := command()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(append([]string{"token"}, args...))
	root.SetOut(&out)
	err := root.Execute()
	return strings.TrimSpace(out.String()), err
}

func TestAPrintedTokenAdmitsItsGameForItsTime(t *testing.T) {
	t.Setenv("TANDEM_ADMIT_TOKEN_SECRET", tokenSecret)
	token, err := printToken("--game", "pong/*", "--valid", "24h")
	policy, policyErr := admission.New(config.Admission{TokenSecret: tokenSecret})
	if err := errors.Join(err, policyErr); err != nil {
		t.Fatal(err)
	}
	for game, want := range map[string]error{"pong/3": nil, "chess/1": signalling.ErrNotAdmitted} {
		if got := policy.Admit(rendezvous.Applicant{Game: game, Credential: token}); !errors.Is(got, want) {
			t.Errorf("%s: got %v, want %v", game, got, want)
		}
	}
	if left := time.Until(policy.Expiry(token)); left < 23*time.Hour || left > 24*time.Hour {
		t.Errorf("it expires in %v", left)
	}
}

func TestNoTokenIsPrintedAfterASlip(t *testing.T) {
	for advice, args := range map[string][]string{
		"TANDEM_ADMIT_TOKEN_SECRET": nil,
		"such as 1h":                {"--admit-token-secret", tokenSecret, "--valid", "0"},
		"leave it out":              {"--admit-token-secret", tokenSecret, "--game", ""},
	} {
		if token, err := printToken(args...); token != "" || err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%q gives %q and %v", args, token, err)
		}
	}
}
