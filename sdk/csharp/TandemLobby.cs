// Typed calls for the lobby, the host and quick match. docs/sidecar.md explains each, and Peer.Call makes any that is not here.

using System;
using System.Collections.Generic;

namespace Tandem
{
    public sealed partial class Peer
    {
        /// <summary>Works in every phase. The event Lobby says when to ask again.</summary>
        public LobbyState GetLobby() => new LobbyState(Call("lobby"));

        /// <summary>Replaces a local player's name, data and flag. A caller with one seat need not name it.</summary>
        public void SetPlayer(LocalPlayer player, int? seat = null)
        {
            Params parameters = Required(player, nameof(player)).ToParams();
            parameters["seat"] = seat;
            Call("set_player", parameters);
        }

        /// <summary>Asks for one more local seat, which appears in Tick.Seats unless the event SeatRefused comes.</summary>
        public void AddPlayer(LocalPlayer player) => Call("add_player", Required(player, nameof(player)).ToParams());

        /// <summary>Sets the flag of all the caller's players.</summary>
        public void SetReady(bool ready = true) => Call("ready", new Params { ["ready"] = ready });

        /// <summary>Answers the event Loading.</summary>
        public void Loaded() => Call("loaded");

        /// <summary>Pauses everyone, at a frame a moment ahead.</summary>
        public void Hold() => Call("hold");

        public void Resume() => Call("resume");

        /// <summary>Sends bytes that every member steps once, in the same frame. A caller with one seat need not name it.</summary>
        public void SendCommand(byte[] data, int? seat = null) => Call("send_command", new Params { ["data"] = data, ["seat"] = seat });

        /// <summary>Opens a replay of the match's last moments, for LookBackFrame. It needs Member.LookBack.</summary>
        public void LookBack(TimeSpan length) => Call("look_back", new Params { ["length_ms"] = Wire.Milliseconds(length) });

        /// <summary>For the host, in the lobby phase.</summary>
        public void SetSettings(byte[] settings) => Call("set_settings", new Params { ["settings"] = settings });

        /// <summary>For the host. With null, the best-connected peer takes the role.</summary>
        public void HandOver(int? peer = null) => Call("hand_over", new Params { ["peer"] = peer });

        /// <summary>For the host. The peer's identity is refused from then on.</summary>
        public void Remove(int peer, string text = null) => Call("remove", new Params { ["peer"] = peer, ["text"] = text });

        /// <summary>For the host: answers the event Knocked.</summary>
        public void Admit(int joiner) => Call("admit", new Params { ["joiner"] = joiner });

        /// <summary>For the host: answers the event Knocked.</summary>
        public void Refuse(int joiner, string text = null) => Call("refuse", new Params { ["joiner"] = joiner, ["text"] = text });

        /// <summary>Returns the group that a quick match with confirm has found, or null. Ask a few times a second.</summary>
        public MatchOffer GetOffer()
        {
            Json offer = Call("offer")["offer"];
            return offer.IsNull ? null : new MatchOffer(offer);
        }

        public void AnswerOffer(int number, bool accept) => Call("answer_offer", new Params { ["number"] = number, ["accept"] = accept });
    }

    public enum RoomPhase { Lobby, Loading, Playing }

    public sealed class LobbyState
    {
        static readonly string[] Phases = { "lobby", "loading", "playing" };

        readonly Json lobby;

        internal LobbyState(Json lobby)
        {
            this.lobby = lobby;
            Players = lobby["players"].Map(player => new SeatedPlayer(player));
        }

        public RoomPhase Phase => (RoomPhase)Array.IndexOf(Phases, lobby["phase"].AsString());
        /// <summary>How often the room has gone back to the lobby.</summary>
        public int Match => lobby["match"].AsInt();
        public int Host => lobby["host"].AsInt();
        public int Spectators => lobby["spectators"].AsInt();
        public byte[] Settings => lobby["settings"].AsBytes();
        /// <summary>Is null in the lobby phase.</summary>
        public ulong? Seed => lobby["seed"].IsNull ? (ulong?)null : Convert.ToUInt64(lobby["seed"].AsString(), 16);
        public IReadOnlyList<SeatedPlayer> Players { get; }
    }

    public sealed class SeatedPlayer
    {
        readonly Json player;

        internal SeatedPlayer(Json player) { this.player = player; }

        public int Seat => player["seat"].AsInt();
        public int Peer => player["peer"].AsInt();
        /// <summary>It may come from another player, so show it only as text.</summary>
        public string Name => player["name"].AsString();
        public byte[] Data => player["data"].AsBytes();
        public bool Ready => player["ready"].AsBool();
        public bool Loaded => player["loaded"].AsBool();
        public TimeSpan RoundTrip => TimeSpan.FromMilliseconds(player["rtt_ms"].AsDouble());
        public string Path => player["path"].AsString();
    }

    public sealed class MatchOffer
    {
        internal MatchOffer(Json offer)
        {
            Number = offer["number"].AsInt();
            RoundTrip = TimeSpan.FromMilliseconds(offer["rtt_ms"].AsDouble());
        }

        public int Number { get; }
        public TimeSpan RoundTrip { get; }
    }
}
