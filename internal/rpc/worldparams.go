package rpc

import (
	"cmp"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// entityID is an entity's number. All fit the 53 bits of a JSON number, and may be written as floats.
type entityID replica.Entity

func (n *entityID) UnmarshalJSON(text []byte) error {
	f, err := strconv.ParseFloat(string(text), 64)
	if string(text) != "null" && (err != nil || f != math.Trunc(f) || f < 0 || f > 1<<53) {
		return &json.UnmarshalTypeError{Value: string(text), Type: reflect.TypeFor[entityID]()}
	}
	*n = entityID(f)
	return nil
}

func (n entityID) entity() replica.Entity { return replica.Entity(n) }

// convert turns the wire format's numbers into the library's. A list that was left out stays nil.
func convert[To, From ~int | ~int32 | ~uint64](from []From) []To {
	if from == nil {
		return nil
	}
	to := make([]To, len(from))
	for i, n := range from {
		to[i] = To(n)
	}
	return to
}

type component = replica.Component[map[string]any]

// worldParams are the part of a member's own parameters that concerns entities.
type worldParams struct {
	Schema      []replica.Spec `json:"schema"`
	Replication struct {
		SendRate      integer  `json:"send_rate"`
		Budget        integer  `json:"budget"`
		ExtrapolateMS *integer `json:"extrapolate_ms"`
		SmoothingMS   *integer `json:"smoothing_ms"`
		DrawOffsetMS  *integer `json:"draw_offset_ms"`
		MaxReplayMS   *integer `json:"max_replay_ms"`
		RewindMS      *integer `json:"rewind_ms"`
		LookbackMS    *integer `json:"lookback_ms"`
		ShareInputs   bool     `json:"share_inputs"`
	} `json:"replication"`
}

// define adds the schema and the tuning to options, and returns the components.
func (p worldParams) define(options *p2p.Options) (components []*component, err error) {
	r := p.Replication
	options.Replication = replica.Options{
		SendRate: int(r.SendRate), Budget: int(r.Budget), ShareInputs: r.ShareInputs,
		Extrapolate: duration(r.ExtrapolateMS), Smoothing: duration(r.SmoothingMS), DrawOffset: duration(r.DrawOffsetMS),
		MaxReplay: duration(r.MaxReplayMS), Rewind: duration(r.RewindMS), Lookback: duration(r.LookbackMS),
	}
	// For these two, replica takes 0 for the default and less for none.
	if r.ExtrapolateMS != nil && *r.ExtrapolateMS == 0 {
		options.Replication.Extrapolate = -1
	}
	if r.SmoothingMS != nil && *r.SmoothingMS == 0 {
		options.Replication.Smoothing = -1
	}
	if len(p.Schema) > 0 {
		options.Schema = &replica.Schema{}
	}
	for _, spec := range p.Schema {
		c, err := replica.Define(options.Schema, spec)
		if err != nil {
			return nil, err
		}
		components = append(components, c)
	}
	return components, cmp.Or(atLeast(0, "extrapolate_ms", r.ExtrapolateMS), atLeast(0, "smoothing_ms", r.SmoothingMS),
		atLeast(1, "max_replay_ms", r.MaxReplayMS), atLeast(1, "lookback_ms", r.LookbackMS))
}

type settingsParams struct {
	Priority        float64   `json:"priority"`
	EveryMS         *integer  `json:"every_ms"`
	ResendAfterLoss bool      `json:"resend_after_loss"`
	Allow           []integer `json:"allow"`
	Deny            []integer `json:"deny"`
}

func (p settingsParams) settings() replica.Settings {
	return replica.Settings{Priority: p.Priority, Every: duration(p.EveryMS), ResendAfterLoss: p.ResendAfterLoss, Allow: convert[int](p.Allow), Deny: convert[int](p.Deny)}
}

// The words for each set of constants, in their order. The first is the default.
var (
	policies = []string{handoff.Fixed: "fixed", handoff.OnRequest: "on_request", handoff.Free: "free"}
	orphans  = []string{handoff.Despawn: "despawn", handoff.Freeze: "freeze", handoff.Adopt: "adopt", handoff.Inherit: "inherit"}
	modes    = []string{replica.Interpolated: "interpolated", replica.Predicted: "predicted", replica.Raw: "raw"}
	channels = []string{replica.Ordered: "ordered", replica.Reliable: "reliable", replica.Unreliable: "unreliable"}
)

// constant returns the constant that a word stands for.
func constant[C ~uint8](parameter, word string, words []string) (C, error) {
	return C(max(0, slices.Index(words, word))), choice(parameter, word, words...)
}

type termsParams struct {
	Policy string   `json:"policy"`
	Orphan string   `json:"orphan"`
	Elect  bool     `json:"elect"`
	RestMS *integer `json:"rest_ms"`
}

func (p termsParams) terms() (handoff.Terms, error) {
	policy, err1 := constant[handoff.Policy]("policy", p.Policy, policies)
	orphan, err2 := constant[handoff.Orphan]("orphan", p.Orphan, orphans)
	return handoff.Terms{Policy: policy, Orphan: orphan, Elect: p.Elect, Rest: duration(p.RestMS)}, cmp.Or(err1, err2)
}

// entityParam is for a method that is about one entity.
type entityParam struct {
	Entity entityID `json:"entity"`
}

func (p entityParam) check() error {
	if p.Entity == 0 {
		return missing("entity", "its number")
	}
	return nil
}

// entitiesParam is for a method that is about several entities.
type entitiesParam struct {
	Entities []entityID `json:"entities"`
}

func (p entitiesParam) check() error {
	if p.Entities == nil {
		return missing("entities", "a list of their numbers")
	}
	return nil
}
