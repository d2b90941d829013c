package rpc

import (
	"cmp"
	"encoding/json"

	"github.com/tandem/tandem/p2p"
)

// maxMiB keeps a size in bytes within 32 bits. It is beyond any that p2p takes.
const maxMiB = 2047

// hostParams are p2p.Rules, and the host's own options, in the wire format. Pointers tell a parameter
// that was left out from a zero.
type hostParams struct {
	Players *integer `json:"players"`
	memberParams
	Settings          string           `json:"settings"`
	Start             p2p.Start        `json:"start"`
	MinPlayers        *integer         `json:"min_players"`
	Headless          integer          `json:"headless"`
	LoadTimeoutMS     *integer         `json:"load_timeout_ms"`
	TickRate          *integer         `json:"tick_rate"`
	Window            *integer         `json:"window"`
	InputDelay        *json.RawMessage `json:"input_delay"`
	MinInputDelay     integer          `json:"min_input_delay"`
	MaxInputDelay     *integer         `json:"max_input_delay"`
	Repair            *bool            `json:"repair"`
	SaveConfirmedOnly bool             `json:"save_confirmed_only"`
	Topology          p2p.Topology     `json:"topology"`
	OnSilence         p2p.Silence      `json:"on_silence"`
	AbsentAfterMS     *integer         `json:"absent_after_ms"`
	TimeoutMS         *integer         `json:"timeout_ms"`
	Vet               bool             `json:"vet"`
	Rollback          *bool            `json:"rollback"`
	EntityMemoryMiB   *integer         `json:"entity_memory_mib"`
	Public            bool             `json:"public"`
	Title             string           `json:"title"`
	Tags              []string         `json:"tags"`
}

// rules refuses what p2p.Rules cannot express, and leaves the ranges to p2p.
func (p hostParams) rules() (p2p.Rules, error) {
	if p.Players == nil {
		return p2p.Rules{}, missing("players", "the number of seats")
	}
	delay, err := inputDelay(p.InputDelay)
	err = cmp.Or(err,
		atLeast(1, "players", p.Players),
		atLeast(1, "min_players", p.MinPlayers),
		atLeast(0, "headless", &p.Headless),
		atLeast(1, "load_timeout_ms", p.LoadTimeoutMS),
		atLeast(1, "tick_rate", p.TickRate),
		atLeast(0, "window", p.Window),
		atLeast(0, "min_input_delay", &p.MinInputDelay),
		atLeast(1, "max_input_delay", p.MaxInputDelay),
		atLeast(1, "timeout_ms", p.TimeoutMS),
		atLeast(1, "absent_after_ms", p.AbsentAfterMS),
		atLeast(1, "entity_memory_mib", p.EntityMemoryMiB),
		choice("start", p.Start, p2p.WhenSeated, p2p.WhenReady),
		choice("topology", p.Topology, p2p.Auto, p2p.Mesh, p2p.Served),
		choice("on_silence", p.OnSilence, p2p.Wait, p2p.Continue),
	)
	return p2p.Rules{
		Players:           setting(p.Players),
		MinPlayers:        setting(p.MinPlayers),
		Headless:          int(p.Headless),
		Start:             p.Start,
		LoadTimeout:       duration(p.LoadTimeoutMS),
		TickRate:          setting(p.TickRate),
		Window:            setting(p.Window),
		InputDelay:        delay,
		MinInputDelay:     int(p.MinInputDelay),
		MaxInputDelay:     setting(p.MaxInputDelay),
		NoRepair:          p.Repair != nil && !*p.Repair,
		SaveConfirmedOnly: p.SaveConfirmedOnly,
		Topology:          p.Topology,
		OnSilence:         p.OnSilence,
		AbsentAfter:       duration(p.AbsentAfterMS),
		Timeout:           duration(p.TimeoutMS),
		Vet:               p.Vet,
		EntityMemory:      min(setting(p.EntityMemoryMiB), maxMiB) << 20,
		Public:            p.Public,
		Title:             p.Title,
		Tags:              p.Tags,
		NoRollback:        p.Rollback != nil && !*p.Rollback,
	}, err
}

// inputDelay converts the parameter of that name to the convention of p2p.
func inputDelay(value *json.RawMessage) (int, error) {
	var frames *integer
	if value != nil && string(*value) != `"auto"` && json.Unmarshal(*value, &frames) != nil {
		return 0, refuse(invalidParams, `parameter "input_delay" must be "auto" or a whole number of frames`)
	}
	return setting(frames), atLeast(0, "input_delay", frames)
}
