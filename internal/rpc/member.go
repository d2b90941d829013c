package rpc

import (
	"cmp"
	"fmt"

	"github.com/tandem/tandem/p2p"
)

// memberParams are what host and join share: the caller's own choices, which bind nobody else.
type memberParams struct {
	Game       string   `json:"game"`
	LocalSeats *integer `json:"local_seats"`
	playerParams
	LocalPlayers  []playerParams `json:"local_players"`
	Merge         string         `json:"merge"`
	RunAhead      integer        `json:"run_ahead"`
	Password      string         `json:"password"`
	Credential    string         `json:"credential"`
	Record        string         `json:"record"`
	LookBackMS    *integer       `json:"look_back_ms"`
	DesyncReports string         `json:"desync_reports"`
	StateLayout   string         `json:"state_layout"`
	worldParams
}

type playerParams struct {
	Name  string `json:"name"`
	Data  string `json:"data"`
	Ready bool   `json:"ready"`
}

var errNoGame = missing("game", `the game's name and version, such as "pong/1"`)

// options adds the parameters to the Config's options.
func (p memberParams) options(options p2p.Options) (_ p2p.Options, err error) {
	switch {
	case p.Game == "":
		return options, errNoGame
	case p.Merge == "or":
		options.Merge = p2p.MergeOr
	}
	options.Game = p.Game
	options.Seats = setting(p.LocalSeats)
	options.RunAhead = int(p.RunAhead)
	options.Password, options.Credential = cmp.Or(p.Password, options.Password), cmp.Or(p.Credential, options.Credential)
	options.Describer, err = parseLayout(p.StateLayout)
	if err != nil {
		return options, err
	}
	options.Record = p.Record
	options.DesyncReports = p.DesyncReports
	options.LookBack = duration(p.LookBackMS)
	options.Players, err = p.players()
	return options, cmp.Or(err, atLeast(0, "local_seats", p.LocalSeats), choice("merge", p.Merge, "drop", "or"))
}

func (p memberParams) players() (players []p2p.Player, err error) {
	if p.playerParams != (playerParams{}) {
		if len(p.LocalPlayers) > 0 {
			return nil, refuse(invalidParams, `with "local_players", give "name", "data" and "ready" inside each of them`)
		}
		player, err := p.player(`"data"`)
		return []p2p.Player{player}, err
	}
	players = make([]p2p.Player, len(p.LocalPlayers))
	for i, local := range p.LocalPlayers {
		players[i], err = local.player(fmt.Sprintf(`"data" of "local_players"[%d]`, i))
		if err != nil {
			return nil, err
		}
	}
	return players, nil
}

// player converts the parameters. An error calls the data dataName.
func (p playerParams) player(dataName string) (p2p.Player, error) {
	data, err := unbase64(dataName, p.Data)
	return p2p.Player{Name: p.Name, Data: data, Ready: p.Ready}, err
}

type credentialParams struct {
	Credential *string `json:"credential"`
}

func setCredential(room *p2p.Room, p *credentialParams) error {
	if p.Credential == nil {
		return missing("credential", "the new token or access key")
	}
	return room.SetCredential(*p.Credential)
}
