// Tandem for C#: rooms and a game's rollback loop, in the game's own process (libtandem) or through the side-car.
// docs/csharp.md is the guide. This file needs no other, and no unsafe code. The files beside it add the lobby and entities.

#if ENABLE_IL2CPP
#define TANDEM_NO_SIDECAR
#endif

using System;
using System.Collections;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Tandem
{
    #region The peer

    /// <summary>A failed call.</summary>
    public sealed class TandemException : Exception
    {
        internal TandemException(string reason, string message, Exception cause = null) : base(message, cause)
        {
            Reason = reason;
        }

        /// <summary>The side-car's data.reason or the library's, or else no_sidecar, no_library or interrupted.</summary>
        public string Reason { get; }
    }

    /// <summary>
    /// One player's Tandem. One thread at a time may call it, and may go on doing so while its tasks are under way. Those need no
    /// SynchronizationContext, and never post to one.
    /// </summary>
    public sealed partial class Peer : IDisposable
    {
        // A few polls a frame add nothing that a player would notice to a call that crosses the network.
        const int PollMilliseconds = 4;

        readonly Connection connection;
        readonly IFrameSource frames;
        readonly byte[][] oneInput = new byte[1][];
        bool inFrame;

        /// <summary>Starts the side-car as a child: program serve --stdio flags.</summary>
        public Peer(string program, params string[] flags)
        {
            CheckFlags(flags);
#if TANDEM_NO_SIDECAR
            throw new TandemException("no_sidecar", "this build cannot start " + program + "; use Peer.OpenLibrary");
#else
            connection = new Connection(new Sidecar(program, flags));
            frames = new JsonFrames(connection);
#endif
        }

        Peer(Library library)
        {
            connection = new Connection(library);
            frames = new NativeFrames(library);
        }

        /// <summary>Opens a peer in this process, from libtandem. It takes the side-car's flags.</summary>
        public static Peer OpenLibrary(params string[] flags)
        {
            CheckFlags(flags);
            return new Peer(new Library(flags));
        }

        /// <summary>
        /// Takes the library's log, which otherwise goes to stderr. It is called only inside Frame, Advance, Call and Dispose.
        /// </summary>
        public Action<string> Log { get; set; } = line => Console.Error.WriteLine(line);

        /// <summary>Is false while a room is being entered, left or woken, and once a tick has said Ended.</summary>
        public bool InRoom
        {
            get
            {
                lock (connection.Gate) return connection.Stay.Open && !connection.ChangingRoom;
            }
        }

        /// <summary>Leaves the room, and waits for that. Tasks that are under way fail with the reason cancelled.</summary>
        public void Dispose()
        {
            connection.Dispose();
            DeliverLog();
        }

        /// <summary>Waits for the result of any method of docs/sidecar.md.</summary>
        public Json Call(string method, Params parameters = null)
        {
            try
            {
                if (!Connection.IsSlow(method)) return connection.Call(method, parameters);
                PendingCall call = connection.Begin(method, parameters);
                while (!connection.Poll(call)) Clock.Sleep(1000);
                return call.Result();
            }
            finally
            {
                DeliverLog();
            }
        }

        /// <summary>
        /// Is Call without the wait. If the token comes too late to stop the call, its result stands, so a cancelled task never
        /// leaves the game in a room. Leaving cannot be stopped: there, the token only ends the wait.
        /// </summary>
        public async Task<Json> CallAsync(string method, Params parameters = null, CancellationToken token = default(CancellationToken))
        {
            token.ThrowIfCancellationRequested();
            PendingCall call = connection.Begin(method, parameters);
            while (!connection.Poll(call))
            {
                if (method == "leave") token.ThrowIfCancellationRequested();
                else if (token.IsCancellationRequested) connection.Cancel(call);
                await Task.Delay(PollMilliseconds).ConfigureAwait(false);
            }
            if (call.Failure?.Reason == "cancelled") token.ThrowIfCancellationRequested();
            return call.Result();
        }

        /// <summary>Opens a room, without waiting for other players.</summary>
        public Task<RoomEntry> HostAsync(Member member, Rules rules, CancellationToken token = default(CancellationToken)) =>
            EnterAsync("host", Required(rules, nameof(rules)).AddTo(ParamsOf(member)), token);

        /// <summary>Enters the room of a code or an invitation.</summary>
        public Task<RoomEntry> JoinAsync(Member member, string code, CancellationToken token = default(CancellationToken))
        {
            Params parameters = ParamsOf(member);
            parameters["code"] = code;
            return EnterAsync("join", parameters, token);
        }

        /// <summary>Enters without a seat, and learns of everything so much later.</summary>
        public Task<RoomEntry> SpectateAsync(Member member, string code, TimeSpan delay, CancellationToken token = default(CancellationToken))
        {
            Params parameters = ParamsOf(member);
            parameters["code"] = code;
            parameters["spectate"] = true;
            parameters["spectate_delay_ms"] = Wire.Milliseconds(delay);
            return EnterAsync("join", parameters, token);
        }

        /// <summary>Searches until it has found the rules' players. With confirm, each group waits for AnswerOffer.</summary>
        public Task<RoomEntry> QuickMatchAsync(Member member, Rules rules, bool confirm = false, CancellationToken token = default(CancellationToken))
        {
            Params parameters = Required(rules, nameof(rules)).AddTo(ParamsOf(member));
            parameters["confirm"] = confirm;
            return EnterAsync("quick_match", parameters, token);
        }

        /// <summary>Opens a recording in place of a room. Of the member, only the game and the schema count.</summary>
        public Task<RoomEntry> ReplayAsync(Member member, string file, CancellationToken token = default(CancellationToken))
        {
            ParamsOf(member).TryGetValue("schema", out object schema);
            return EnterAsync("replay", new Params { ["game"] = member.Game, ["file"] = file, ["schema"] = schema }, token);
        }

        /// <summary>Lists a page of public rooms, in or out of a room.</summary>
        public async Task<RoomPage> ListRoomsAsync(RoomQuery query, CancellationToken token = default(CancellationToken)) =>
            new RoomPage(await CallAsync("rooms", Required(query, nameof(query)).ToParams(), token).ConfigureAwait(false));

        /// <summary>Gives null, or a warning that a message may not have arrived or a recording is incomplete.</summary>
        public async Task<string> LeaveAsync(CancellationToken token = default(CancellationToken)) =>
            (await CallAsync("leave", null, token).ConfigureAwait(false))["warning"].AsString();

        /// <summary>Says that the system is about to stop the app.</summary>
        public void Suspend() => Call("suspend");

        /// <summary>Follows Suspend, and returns to the seat. If it fails, the game is in no room.</summary>
        public Task<RoomEntry> WakeAsync(CancellationToken token = default(CancellationToken)) => EnterAsync("wake", null, token);

        /// <summary>Says that the machine is on another network.</summary>
        public void NetworkChanged() => Call("network_changed");

        /// <summary>Ends the match, in the state of that frame if no game has got there yet.</summary>
        public void Finish(int frame) => Call("finish", new Params { ["frame"] = frame });

        /// <summary>
        /// Takes an input for each local seat, and carries out the requests. A room without rollback needs no game.
        /// The next Frame reuses the Tick.
        /// </summary>
        public Tick Frame(IGame game, params byte[][] inputs) => RunFrame(game, inputs, false, null);

        /// <summary>Is Frame for one seat, without the array that params would allocate.</summary>
        public Tick Frame(IGame game, byte[] input)
        {
            oneInput[0] = input;
            return Frame(game, oneInput);
        }

        /// <summary>Is Frame without a seat. Mono's compiler would allocate even an empty array for params.</summary>
        public Tick Frame(IGame game = null) => Frame(game, Array.Empty<byte[]>());

        /// <summary>Is Frame for the open look-back, which needs a game of its own.</summary>
        public Tick LookBackFrame(IGame game) => RunFrame(game, null, true, null);

        /// <summary>Is Frame, and returns the tick as the side-car's JSON, which the game may keep.</summary>
        public Json Advance(Game game, params byte[][] inputs)
        {
            Json answer = null;
            RunFrame(game, inputs, false, json => answer = json);
            return answer;
        }

        /// <summary>Sleeps until the next frame is due.</summary>
        public void Wait()
        {
            connection.CheckOpen();
            long left = connection.Stay.Room.DueMicroseconds - Clock.Microseconds;
            if (left > 0) Clock.Sleep(left);
        }

        Tick RunFrame(IGame game, byte[][] inputs, bool lookBack, Action<Json> takeJson)
        {
            inputs = inputs ?? Array.Empty<byte[]>();
            foreach (byte[] input in inputs)
            {
                if (input == null) throw new TandemException("invalid_params", "an input is null; give an empty array instead");
            }
            DeliverLog();
            lock (connection.Gate)
            {
                if (inFrame) throw new InvalidOperationException("a game's callbacks must not call the Peer");
                connection.CheckSettled();
                Stay stay = connection.Stay;
                RollbackLoop loop = lookBack ? stay.LookBack : stay.Room;
                inFrame = true;
                try
                {
                    loop.Ask(frames, inputs);
                    if (!lookBack) stay.Open = loop.Tick.Status != RoomStatus.Ended;
                    takeJson?.Invoke(frames.AsJson());
                    if (game != null) loop.CarryOut(frames, game);
                    return loop.Tick;
                }
                finally
                {
                    inFrame = false;
                }
            }
        }

        async Task<RoomEntry> EnterAsync(string method, Params parameters, CancellationToken token) =>
            new RoomEntry(await CallAsync(method, parameters, token).ConfigureAwait(false));

        void DeliverLog()
        {
            for (string line = connection.NextLog(); line != null; line = connection.NextLog()) Log?.Invoke(line);
        }

        static Params ParamsOf(Member member) => Required(member, nameof(member)).ToParams();

        static T Required<T>(T value, string name) where T : class
        {
            if (value == null) throw new ArgumentNullException(name);
            return value;
        }

        static void CheckFlags(string[] flags)
        {
            foreach (string flag in Required(flags, nameof(flags)))
            {
                if (flag == null || flag.IndexOf('\0') >= 0) throw new ArgumentException("a flag is null, or holds a NUL", nameof(flags));
            }
        }
    }

    #endregion

    #region Rules and rooms

    public enum StartMode { Seated, Ready }

    public enum Topology { Auto, Mesh, Host }

    public enum Silence { Wait, Continue }

    public enum LateInput { Drop, Or }

    /// <summary>What a host decides for its room. Null leaves the default, and docs/sidecar.md explains each under "host".</summary>
    public sealed class Rules
    {
        public Rules(int players) { Players = players; }

        public int Players { get; set; }
        public int? MinPlayers { get; set; }
        public int? Headless { get; set; }
        /// <summary>With false, the match has only entities.</summary>
        public bool Rollback { get; set; } = true;
        public int? EntityMemoryMiB { get; set; }
        public StartMode Start { get; set; }
        public TimeSpan? LoadTimeout { get; set; }
        /// <summary>The game's own bytes, which every game's Setup gets.</summary>
        public byte[] Settings { get; set; }
        public int? TickRate { get; set; }
        /// <summary>Frames that may run on predicted input.</summary>
        public int? Window { get; set; }
        /// <summary>In frames. With null, each member chooses its own, between the two bounds.</summary>
        public int? InputDelay { get; set; }
        public int? MinInputDelay { get; set; }
        public int? MaxInputDelay { get; set; }
        public bool Repair { get; set; } = true;
        public bool SaveConfirmedOnly { get; set; }
        public Topology Topology { get; set; }
        public Silence? OnSilence { get; set; }
        public TimeSpan? AbsentAfter { get; set; }
        public TimeSpan? Timeout { get; set; }
        public bool Public { get; set; }
        public string Title { get; set; }
        public IReadOnlyList<string> Tags { get; set; }
        public bool Vet { get; set; }

        internal Params AddTo(Params p)
        {
            p["players"] = Players;
            p["min_players"] = MinPlayers;
            p["headless"] = Headless;
            p["rollback"] = Rollback;
            p["entity_memory_mib"] = EntityMemoryMiB;
            p["start"] = Wire.Word((int)Start, "seated", "ready");
            p["load_timeout_ms"] = Wire.Milliseconds(LoadTimeout);
            p["settings"] = Settings;
            p["tick_rate"] = TickRate;
            p["window"] = Window;
            p["input_delay"] = InputDelay;
            p["min_input_delay"] = MinInputDelay;
            p["max_input_delay"] = MaxInputDelay;
            p["repair"] = Repair;
            p["save_confirmed_only"] = SaveConfirmedOnly;
            p["topology"] = Wire.Word((int)Topology, "auto", "mesh", "host");
            p["on_silence"] = Wire.Word((int?)OnSilence, "wait", "continue");
            p["absent_after_ms"] = Wire.Milliseconds(AbsentAfter);
            p["timeout_ms"] = Wire.Milliseconds(Timeout);
            p["public"] = Public;
            p["title"] = Title;
            p["tags"] = Tags;
            p["vet"] = Vet;
            return p;
        }
    }

    /// <summary>A player at this machine.</summary>
    public sealed class LocalPlayer
    {
        public string Name { get; set; }
        /// <summary>The game's own bytes, such as a chosen character.</summary>
        public byte[] Data { get; set; }
        public bool Ready { get; set; }

        internal Params ToParams() => new Params { ["name"] = Name, ["data"] = Data, ["ready"] = Ready };
    }

    /// <summary>What binds only this member. docs/sidecar.md explains each under "A member's own parameters".</summary>
    public sealed partial class Member
    {
        /// <summary>Takes the game's name and version. Only the same text can join.</summary>
        public Member(string game) { Game = game; }

        public string Game { get; }
        /// <summary>If it is empty, there is one player with no name.</summary>
        public IList<LocalPlayer> Players { get; } = new List<LocalPlayer>();
        /// <summary>With 0, this member is headless.</summary>
        public int? LocalSeats { get; set; }
        public LateInput Merge { get; set; }
        public int RunAhead { get; set; }
        public TimeSpan? LookBack { get; set; }
        /// <summary>A file that does not exist yet.</summary>
        public string Record { get; set; }
        /// <summary>A folder.</summary>
        public string DesyncReports { get; set; }
        public string StateLayout { get; set; }
        public string Password { get; set; }
        public string Credential { get; set; }

        internal Params ToParams()
        {
            var players = new List<Params>();
            foreach (LocalPlayer player in Players) players.Add(player.ToParams());
            var p = new Params
            {
                ["game"] = Game,
                ["local_players"] = players.Count > 0 ? players : null,
                ["local_seats"] = LocalSeats,
                ["merge"] = Wire.Word((int)Merge, "drop", "or"),
                ["run_ahead"] = RunAhead,
                ["look_back_ms"] = Wire.Milliseconds(LookBack),
                ["record"] = Record,
                ["desync_reports"] = DesyncReports,
                ["state_layout"] = StateLayout,
                ["password"] = Password,
                ["credential"] = Credential,
            };
            AddSchema(p);
            return p;
        }

        partial void AddSchema(Params p);
    }

    /// <summary>This member's place in a room that it has entered.</summary>
    public sealed class RoomEntry
    {
        internal RoomEntry(Json result)
        {
            Code = result["code"].AsString();
            Peer = result["peer"].AsInt();
            Seats = result["seats"].Map(seat => seat.AsInt());
            Rejoined = result["rejoined"].AsBool();
        }

        /// <summary>What the others give to JoinAsync.</summary>
        public string Code { get; }
        public int Peer { get; }
        public IReadOnlyList<int> Seats { get; }
        /// <summary>WakeAsync has entered anew, so the game must forget its entities, and will be sent the state.</summary>
        public bool Rejoined { get; }
    }

    public sealed class RoomQuery
    {
        public RoomQuery(string game) { Game = game; }

        public string Game { get; }
        /// <summary>A room must have them all.</summary>
        public IReadOnlyList<string> Tags { get; set; }
        public int? Limit { get; set; }
        /// <summary>The Next of the page before.</summary>
        public string After { get; set; }
        public string Credential { get; set; }

        internal Params ToParams() => new Params { ["game"] = Game, ["tags"] = Tags, ["limit"] = Limit, ["after"] = After, ["credential"] = Credential };
    }

    public sealed class RoomPage
    {
        internal RoomPage(Json result)
        {
            Rooms = result["rooms"].Map(room => new PublicRoom(room));
            Next = result["next"].AsString();
        }

        public IReadOnlyList<PublicRoom> Rooms { get; }
        /// <summary>Is empty on the last page.</summary>
        public string Next { get; }
    }

    public sealed class PublicRoom
    {
        readonly Json room;

        internal PublicRoom(Json room) { this.room = room; }

        public string Code => room["code"].AsString();
        public string Title => room["title"].AsString();
        public IReadOnlyList<string> Tags => room["tags"].Map(tag => tag.AsString());
        public int Players => room["players"].AsInt();
        public int Seats => room["seats"].AsInt();
        public bool Playing => room["playing"].AsBool();
        public bool HasPassword => room["password"].AsBool();
    }

    // The side-car's forms of durations and enums. An enum's words are listed in its order, since its names would need reflection.
    static class Wire
    {
        public static long? Milliseconds(TimeSpan? span) => span == null ? (long?)null : (long)Math.Round(span.Value.TotalMilliseconds);

        public static string Word(int? value, params string[] words)
        {
            if (value == null) return null;
            if (value < 0 || value >= words.Length) throw new TandemException("invalid_params", $"{value} stands for none of " + string.Join(", ", words));
            return words[value.Value];
        }
    }

    #endregion

    #region The game and its ticks

    /// <summary>What Peer.Frame drives, with no allocation. These methods must neither call the Peer nor keep what they are given.</summary>
    public interface IGame
    {
        /// <summary>Comes before a match's first Save, Load or Step.</summary>
        void Setup(ulong seed, byte[] settings);

        /// <summary>Returns the whole state. It is copied at once, so one buffer serves every time.</summary>
        ArraySegment<byte> Save();

        /// <summary>Returns to a state that Save gave. It may be another machine's, so check its size.</summary>
        void Load(ArraySegment<byte> state);

        void Step(StepRequest request);

        /// <summary>Takes the match's result from the state, and returns to state 0.</summary>
        void Finished(int frame);
    }

    /// <summary>For an IGame whose equal states may have different bytes. It replaces Crc32.</summary>
    public interface IChecksum
    {
        /// <summary>Takes what Save has just returned.</summary>
        ulong Checksum(ArraySegment<byte> state);
    }

    /// <summary>A game that may keep all that it is given, at the price of allocating in every frame. These methods must not call the Peer.</summary>
    public abstract class Game : IGame, IChecksum
    {
        /// <summary>Returns the whole state.</summary>
        public abstract byte[] Save();

        /// <summary>Returns to a state that Save gave, here or on another machine.</summary>
        public abstract void Load(byte[] state);

        public abstract void Step(StepRequest request);

        /// <summary>Takes the match's result from the state, and returns to state 0.</summary>
        public abstract void Finished(int frame);

        /// <summary>Comes before a match's first Save, Load or Step.</summary>
        public virtual void Setup(ulong seed, byte[] settings) { }

        /// <summary>CRC-32. Override it if equal states may have different bytes.</summary>
        public virtual ulong Checksum(byte[] state) => Crc32.Of(new ArraySegment<byte>(state));

        ArraySegment<byte> IGame.Save() => new ArraySegment<byte>(Save());

        void IGame.Load(ArraySegment<byte> state) => Load(ByteBuffer.Copy(state));

        void IGame.Step(StepRequest request) => Step(request.Copy());

        ulong IChecksum.Checksum(ArraySegment<byte> state) => Checksum(state.Array);
    }

    /// <summary>The default checksum, which all of Tandem's clients share.</summary>
    public static class Crc32
    {
        static readonly uint[] Table = MakeTable();

        public static uint Of(ArraySegment<byte> state)
        {
            byte[] bytes = state.Array;
            uint crc = uint.MaxValue;
            for (int i = state.Offset, end = i + state.Count; i < end; i++) crc = (crc >> 8) ^ Table[(crc ^ bytes[i]) & 255];
            return ~crc;
        }

        static uint[] MakeTable()
        {
            var table = new uint[256];
            for (uint i = 0; i < 256; i++)
            {
                uint crc = i;
                for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ ((crc & 1) * 0xEDB88320);
                table[i] = crc;
            }
            return table;
        }
    }

    /// <summary>
    /// A button is a byte of the input, which counts its ups and downs. A button's state is a number in the game's state.
    /// Both begin as 0. docs/inputs.md has the rules.
    /// </summary>
    public static class Button
    {
        const int Known = 128, IsHeld = 256, IsPressed = 512;

        /// <summary>Returns the button as it is after a key event or a poll.</summary>
        public static byte Set(byte button, bool down) => down == ((button & 1) != 0) ? button : (byte)((button + 1) & 255);

        /// <summary>Returns the state after an input whose byte at index is the button. Call it once in every step.</summary>
        public static ushort Update(ushort state, byte[] input, int index)
        {
            if (input == null || index >= input.Length) return 0;
            int count = ((input[index] + 1) / 2) & 127, reported = state & 127, waiting = (count - reported) & 127;
            int flags = Known | (input[index] & 1) * IsHeld;
            if ((state & Known) == 0) return (ushort)(count | flags);
            if (waiting == 0 || waiting >= 112) return (ushort)(reported | flags); // those are counts from older inputs
            return (ushort)(((reported + 1) & 127) | flags | IsHeld | IsPressed);
        }

        /// <summary>Is true in exactly one step for each press.</summary>
        public static bool Pressed(ushort state) => (state & IsPressed) != 0;

        public static bool Held(ushort state) => (state & IsHeld) != 0;
    }

    /// <summary>A list that foreach walks without allocating.</summary>
    public sealed class Items<T> : IReadOnlyList<T>
    {
        internal readonly List<T> List = new List<T>();

        internal Items() { }

        public int Count => List.Count;
        public T this[int index] => List[index];

        public List<T>.Enumerator GetEnumerator() => List.GetEnumerator();
        IEnumerator<T> IEnumerable<T>.GetEnumerator() => GetEnumerator();
        IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();
    }

    public enum SeatChangeType { Other = -1, Joined, Absent, Returned, Left }

    /// <summary>A seat that changes in a step. It is the same on every machine, so the simulation may act on it.</summary>
    public sealed class SeatChange
    {
        static readonly string[] Types = { "joined", "absent", "returned", "left" };

        readonly string type;

        internal SeatChange(string type, int seat, int peer, string name, byte[] data)
        {
            this.type = type;
            Seat = seat;
            Peer = peer;
            Name = name ?? "";
            Data = data ?? Array.Empty<byte>();
        }

        public SeatChangeType Type => (SeatChangeType)Array.IndexOf(Types, type);
        public int Seat { get; }
        public int Peer { get; }
        /// <summary>This and Data are empty unless the player has joined.</summary>
        public string Name { get; }
        public byte[] Data { get; }

        internal Params ToParams()
        {
            var p = new Params { ["type"] = type, ["seat"] = Seat, ["peer"] = Peer };
            if (Type != SeatChangeType.Joined) return p;
            p["name"] = Name;
            p["data"] = Data;
            return p;
        }
    }

    /// <summary>A command that takes effect in a step.</summary>
    public sealed class SeatCommand
    {
        internal SeatCommand(int seat, byte[] data)
        {
            Seat = seat;
            Data = data;
        }

        public int Seat { get; }
        public byte[] Data { get; }
    }

    /// <summary>One frame to simulate.</summary>
    public sealed class StepRequest
    {
        internal uint PredictedSeats;

        internal StepRequest() { }

        public int Frame { get; internal set; }
        /// <summary>One for each seat, and null for one that is empty or absent.</summary>
        public Items<byte[]> Inputs { get; } = new Items<byte[]>();
        /// <summary>This frame has been stepped before.</summary>
        public bool Replay { get; internal set; }
        /// <summary>Nobody is to see or hear this frame.</summary>
        public bool CatchUp { get; internal set; }
        public Items<SeatChange> SeatChanges { get; } = new Items<SeatChange>();
        public Items<SeatCommand> SeatCommands { get; } = new Items<SeatCommand>();

        /// <summary>Says whether a seat's input is a guess.</summary>
        public bool IsPredicted(int seat) => seat >= 0 && seat < Inputs.Count && ((PredictedSeats >> seat) & 1) != 0;

        /// <summary>The seats whose input is a guess, as the side-car's JSON.</summary>
        public Json Predicted
        {
            get
            {
                var seats = new List<int>();
                for (int seat = 0; seat < Inputs.Count; seat++)
                {
                    if (IsPredicted(seat)) seats.Add(seat);
                }
                return Json.From(seats);
            }
        }

        /// <summary>SeatChanges, as the side-car's JSON.</summary>
        public Json Changes => Json.From(SeatChanges.List.ConvertAll(change => change.ToParams()));

        /// <summary>SeatCommands, as the side-car's JSON, which is null if there are none.</summary>
        public Json Commands => Json.From(SeatCommands.Count == 0 ? null : SeatCommands.List.ConvertAll(c => new Params { ["seat"] = c.Seat, ["data"] = c.Data }));

        internal StepRequest Copy()
        {
            var copy = new StepRequest { Frame = Frame, Replay = Replay, CatchUp = CatchUp, PredictedSeats = PredictedSeats };
            foreach (byte[] input in Inputs) copy.Inputs.List.Add((byte[])input?.Clone());
            copy.SeatChanges.List.AddRange(SeatChanges.List);
            copy.SeatCommands.List.AddRange(SeatCommands.List);
            return copy;
        }
    }

    public enum RoomStatus { Waiting, Playing, Paused, Stalled, CatchingUp, Ended }

    /// <summary>docs/sidecar.md explains each under "advance". Other is one that a later Tandem has added.</summary>
    public enum RoomEventType
    {
        Other = -1,
        Joined, SeatRefused, SpectatorJoined, SpectatorLeft, Lobby, Loading, Held, Resumed, Finished, Started,
        Absent, Returned, Left, Dismissed, HostChanged, Topology, Split, CodeChanged, Knocked, Transfer,
        TransferFailed, Desync, Repaired, RepairFailed, DesyncReport, ReportFailed, RecordingFailed,
        NodeRefused, NodeRestored, CallFailed, Path, Mismatched,
    }

    /// <summary>News for the screen, which must not affect the simulation. A text that it lacks is empty, and a number -1.</summary>
    public sealed class RoomEvent
    {
        static readonly string[] Types =
        {
            "joined", "seat_refused", "spectator_joined", "spectator_left", "lobby", "loading", "held", "resumed", "finished", "started",
            "absent", "returned", "left", "dismissed", "host_changed", "topology", "split", "code_changed", "knocked", "transfer",
            "transfer_failed", "desync", "repaired", "repair_failed", "desync_report", "report_failed", "recording_failed",
            "node_refused", "node_restored", "call_failed", "path", "mismatched",
        };

        internal RoomEvent(string name)
        {
            Name = name;
            Type = (RoomEventType)Array.IndexOf(Types, name);
        }

        public RoomEventType Type { get; }
        /// <summary>The side-car's word for the type.</summary>
        public string Name { get; }
        public int Peer { get; internal set; }
        public int Seat { get; internal set; }
        public int Frame { get; internal set; }
        public int Done { get; internal set; }
        public int Total { get; internal set; }
        public int Joiner { get; internal set; }
        public string Reason { get; internal set; }
        /// <summary>It may come from another player, so show it only as text.</summary>
        public string Text { get; internal set; }
        public string Path { get; internal set; }
        public string Topology { get; internal set; }
        public string Code { get; internal set; }
        public string File { get; internal set; }
        public string Method { get; internal set; }
        /// <summary>The public key of a joiner that has knocked, and otherwise null.</summary>
        public byte[] Identity { get; internal set; }
    }

    /// <summary>What a frame has brought. docs/sidecar.md explains each under "advance".</summary>
    public sealed partial class Tick
    {
        internal int KeepFrom;
        internal long NextMicroseconds;
        internal ulong Seed;
        // Is null unless the game must be set up.
        internal byte[] Settings;
        internal readonly JsonDocument WorldJson = new JsonDocument();

        internal Tick() { }

        public RoomStatus Status { get; internal set; }
        /// <summary>The game's state, now that the requests have been carried out.</summary>
        public int Frame { get; internal set; }
        /// <summary>The frame that got the inputs, or -1 if they were dropped.</summary>
        public int InputFrame { get; internal set; }
        /// <summary>How many frames beyond Frame were stepped, under RunAhead.</summary>
        public int Ahead { get; internal set; }
        /// <summary>The first frame that was stepped or skipped.</summary>
        public int From { get; internal set; }
        /// <summary>How many ticks the entities have run.</summary>
        public int Ticks { get; internal set; }
        /// <summary>No step below this frame will change.</summary>
        public int Confirmed { get; internal set; }
        /// <summary>How far it is to the next tick, from 0 to 1.</summary>
        public double Fraction { get; internal set; }
        /// <summary>The time from this call to the next.</summary>
        public TimeSpan Next => TimeSpan.FromTicks(NextMicroseconds * 10);
        /// <summary>The caller's seats, in the order in which the next Frame takes their inputs.</summary>
        public Items<int> Seats { get; } = new Items<int>();
        public Items<RoomEvent> Events { get; } = new Items<RoomEvent>();
    }

    #endregion

    #region The rollback loop

    // In the order of tandem.h.
    enum RequestAction { Save, Load, Step, Share }

    // One thing that the game must do. A loop has one, which is filled again for each.
    sealed class Request
    {
        const int MaxSeats = 16, MaxInput = 256;

        public readonly StepRequest Step = new StepRequest();
        public RequestAction Action;
        public int Frame;
        public bool ChecksumOnly;
        // Another peer's state to load, or null.
        public byte[] State;

        // An array for each seat and length that has been seen, since an input's length is its array's.
        readonly byte[][][] inputs = new byte[MaxSeats][][];

        public void Reset(RequestAction action, int frame)
        {
            Action = action;
            Frame = frame;
            State = null;
            Step.Frame = frame;
            Step.PredictedSeats = 0;
            Step.Inputs.List.Clear();
            Step.SeatChanges.List.Clear();
            Step.SeatCommands.List.Clear();
        }

        // Returns the next seat's input, for the caller to fill.
        public byte[] AddInput(int length)
        {
            int seat = Step.Inputs.Count;
            if (inputs[seat] == null) inputs[seat] = new byte[MaxInput + 1][];
            if (inputs[seat][length] == null) inputs[seat][length] = new byte[length];
            Step.Inputs.List.Add(inputs[seat][length]);
            return inputs[seat][length];
        }
    }

    // The method advance, as plain structs or as JSON.
    interface IFrameSource
    {
        // Sends the inputs and what the loop owes, and fills in its Tick.
        void Ask(RollbackLoop loop, byte[][] inputs);

        // Gives that tick's next request, or returns false after the last.
        bool Next(Request request);

        Json AsJson();
    }

    // Copies of states by frame. Their buffers are reused, so there are only as many as were ever needed at once.
    sealed class StateStore
    {
        public sealed class Slot
        {
            public readonly ByteBuffer State = new ByteBuffer();
            public int Frame;
        }

        public readonly List<Slot> Slots = new List<Slot>();
        readonly Stack<Slot> spare = new Stack<Slot>();

        public void Add(int frame, ArraySegment<byte> state)
        {
            Slot slot = spare.Count > 0 ? spare.Pop() : new Slot();
            slot.Frame = frame;
            slot.State.Length = 0;
            slot.State.Append(state);
            Slots.Add(slot);
        }

        public ArraySegment<byte> Find(int frame)
        {
            foreach (Slot slot in Slots)
            {
                if (slot.Frame == frame) return slot.State.Segment;
            }
            throw new TandemException("failed", $"state {frame} was never saved; give every frame of a room its game");
        }

        // Both ends are included.
        public void Forget(int first = int.MinValue, int last = int.MaxValue)
        {
            for (int i = Slots.Count - 1; i >= 0; i--)
            {
                if (Slots[i].Frame < first || Slots[i].Frame > last) continue;
                spare.Push(Slots[i]);
                Slots.RemoveAt(i);
            }
        }
    }

    // Carries out the requests of one room or one look-back, and keeps its saved states.
    sealed class RollbackLoop
    {
        public readonly bool IsLookBack;
        public readonly Tick Tick = new Tick();
        // The next Ask owes these checksums, by frame, and these states.
        public readonly List<KeyValuePair<int, ulong>> Checksums = new List<KeyValuePair<int, ulong>>();
        public readonly StateStore Shared = new StateStore();
        public long DueMicroseconds;

        readonly StateStore saved = new StateStore();
        readonly Request request = new Request();
        // This stays true if an exception keeps the game from carrying out a tick's requests.
        bool unfinished;

        public RollbackLoop(bool isLookBack) { IsLookBack = isLookBack; }

        public void Ask(IFrameSource source, byte[][] inputs)
        {
            if (unfinished) throw new TandemException("interrupted", "an exception cut the last frame short; leave the room");
            long began = Clock.Microseconds;
            Tick.Seats.List.Clear();
            Tick.Events.List.Clear();
            Tick.WorldJson.Clear();
            source.Ask(this, inputs);
            Checksums.Clear();
            Shared.Forget();
            DueMicroseconds = began + Tick.NextMicroseconds;
        }

        public void CarryOut(IFrameSource source, IGame game)
        {
            unfinished = true;
            if (Tick.Settings != null) game.Setup(Tick.Seed, Tick.Settings);
            while (source.Next(request))
            {
                if (request.Action == RequestAction.Save) Save(game);
                else if (request.Action == RequestAction.Load) Load(game);
                else if (request.Action == RequestAction.Step) game.Step(request.Step);
                else if (request.Action == RequestAction.Share) Shared.Add(request.Frame, saved.Find(request.Frame));
            }
            unfinished = false;
            saved.Forget(last: Tick.KeepFrom - 1);
            foreach (RoomEvent e in Tick.Events)
            {
                if (e.Type != RoomEventType.Finished) continue;
                saved.Forget();
                game.Finished(e.Frame);
            }
        }

        void Save(IGame game)
        {
            ArraySegment<byte> state = game.Save();
            if (!request.ChecksumOnly)
            {
                saved.Forget(request.Frame, request.Frame);
                saved.Add(request.Frame, state);
            }
            ulong checksum = game is IChecksum own ? own.Checksum(state) : Crc32.Of(state);
            Checksums.Add(new KeyValuePair<int, ulong>(request.Frame, checksum));
        }

        void Load(IGame game)
        {
            if (request.State != null)
            {
                saved.Forget();
                saved.Add(request.Frame, new ArraySegment<byte>(request.State));
            }
            game.Load(saved.Find(request.Frame));
        }
    }

    // What the client keeps about the room that it is in, as the calls that enter and leave change it.
    sealed class Stay
    {
        public RollbackLoop Room = new RollbackLoop(false);
        public RollbackLoop LookBack = new RollbackLoop(true);
        public bool Open;

        // A leave may be answered after the next room has been entered, and must not undo that.
        int lastChange;

        public bool IsChangedBy(PendingCall call) => call.Id > lastChange && call.Method != "rooms" && Connection.IsSlow(call.Method);

        public void Answered(PendingCall call)
        {
            if (call.Method == "look_back" && call.Failure == null) LookBack = new RollbackLoop(true);
            if (!IsChangedBy(call)) return;
            if (call.Failure != null)
            {
                bool refused = call.Failure.Reason == "out_of_order" || call.Failure.Reason == "invalid_params";
                if (call.Method == "wake" && !refused) Open = false;
                return;
            }
            lastChange = call.Id;
            Open = call.Method != "leave";
            LookBack = new RollbackLoop(true);
            if (call.Method != "wake" || call.Result()["rejoined"].AsBool()) Room = new RollbackLoop(false);
        }
    }

    static class Clock
    {
        const uint HighResolution = 2, TimerAllAccess = 0x1F0003;

        static readonly bool OnWindows = Environment.OSVersion.Platform == PlatformID.Win32NT;

        public static long Microseconds => (long)(Stopwatch.GetTimestamp() * (1e6 / Stopwatch.Frequency));

        // On Windows, Thread.Sleep wakes only with the system's clock, every 15.6 ms.
        public static void Sleep(long microseconds)
        {
            int milliseconds = (int)((microseconds + 999) / 1000);
            if (!OnWindows)
            {
                Thread.Sleep(milliseconds);
            }
            else if (!SleepOnTimer(microseconds, milliseconds))
            {
                timeBeginPeriod(1);
                Thread.Sleep(milliseconds);
                timeEndPeriod(1);
            }
        }

        // Returns false before Windows 10 1803, which has no such timer.
        static bool SleepOnTimer(long microseconds, int milliseconds)
        {
            IntPtr timer = CreateWaitableTimerExW(IntPtr.Zero, IntPtr.Zero, HighResolution, TimerAllAccess);
            if (timer == IntPtr.Zero) return false;
            long due = -10 * microseconds; // negative for a time from now, in units of 100 ns
            bool set = SetWaitableTimer(timer, ref due, 0, IntPtr.Zero, IntPtr.Zero, 0) != 0;
            if (set) WaitForSingleObject(timer, milliseconds + 1000);
            CloseHandle(timer);
            return set;
        }

        [DllImport("kernel32.dll")] static extern IntPtr CreateWaitableTimerExW(IntPtr attributes, IntPtr name, uint flags, uint access);
        [DllImport("kernel32.dll")] static extern int SetWaitableTimer(IntPtr timer, ref long due, int period, IntPtr routine, IntPtr argument, int resume);
        [DllImport("kernel32.dll")] static extern uint WaitForSingleObject(IntPtr handle, int milliseconds);
        [DllImport("kernel32.dll")] static extern int CloseHandle(IntPtr handle);
        [DllImport("winmm.dll")] static extern uint timeBeginPeriod(uint milliseconds);
        [DllImport("winmm.dll")] static extern uint timeEndPeriod(uint milliseconds);
    }

    #endregion

    #region Calls

    // Lines of JSON-RPC, to and from the side-car or the library.
    interface ITransport : IDisposable
    {
        void Send(ByteBuffer line);

        // Appends the next answer. Without wait, it returns false if none has come.
        bool Receive(ByteBuffer line, bool wait);

        // Returns null after the last line.
        string NextLog();
    }

    sealed class PendingCall
    {
        public int Id;
        public string Method;
        public bool Cancelled;
        public Json Answer;
        public TandemException Failure;

        public bool Done => Answer != null || Failure != null;

        public Json Result()
        {
            if (Failure != null) throw Failure;
            return Answer;
        }
    }

    // Matches answers to calls. Tasks poll from the thread pool while the game's thread plays, so all of it is under Gate.
    sealed class Connection : IDisposable
    {
        // A longer line would be refused without its id, and so could not be matched to a call that nobody waits for.
        const int MaxPending = 64, MaxParamsBytes = (2 << 20) - 1024;

        public readonly object Gate = new object();
        public readonly Stay Stay = new Stay();

        readonly ITransport transport;
        readonly List<PendingCall> pending = new List<PendingCall>();
        readonly JsonWriter line = new JsonWriter();
        readonly JsonDocument polled = new JsonDocument();
        int lastId;
        volatile bool disposed;

        public Connection(ITransport transport) { this.transport = transport; }

        // These wait for the network or the disk, and later calls may overtake them.
        public static bool IsSlow(string method) =>
            method == "host" || method == "join" || method == "quick_match" || method == "replay" || method == "leave" || method == "wake" || method == "rooms";

        public bool ChangingRoom
        {
            get
            {
                foreach (PendingCall call in pending)
                {
                    if (Stay.IsChangedBy(call)) return true;
                }
                return false;
            }
        }

        public void Dispose()
        {
            lock (Gate)
            {
                if (disposed) return;
                disposed = true;
                Stay.Open = false;
                FailPending(new TandemException("cancelled", "the peer has been disposed"));
                transport.Dispose();
            }
        }

        public void CheckOpen()
        {
            if (disposed) throw new ObjectDisposedException(nameof(Peer));
        }

        // A frame must not mix one room's checksums with another's requests.
        public void CheckSettled()
        {
            CheckOpen();
            Collect();
            if (ChangingRoom) throw new TandemException("out_of_order", "a room is being entered, left or woken; wait for that task, or for InRoom");
        }

        public string NextLog()
        {
            lock (Gate) return transport.NextLog();
        }

        // Makes a call that is answered at once, without allocating. The result is in the caller's document.
        public JsonValue Exchange(string method, JsonWriter parameters, JsonDocument answer)
        {
            lock (Gate)
            {
                // Each is answered before the next, so they share the id 0. An answer to a line that was too long has none.
                Send(0, method, parameters);
                while (Receive(answer, true) && answer.Root["id"].AsLong() != 0) Deliver(answer.Root);
                TandemException failure = FailureOf(answer.Root);
                if (failure != null) throw failure;
                return answer.Root["result"];
            }
        }

        public Json Call(string method, Params parameters)
        {
            lock (Gate)
            {
                Json result = Json.From(Exchange(method, Encode(parameters), polled));
                Stay.Answered(new PendingCall { Method = method, Answer = result });
                return result;
            }
        }

        public PendingCall Begin(string method, Params parameters)
        {
            JsonWriter text = Encode(parameters);
            if (text.Bytes.Length + (method ?? "").Length * 6L > MaxParamsBytes) throw new TandemException("line_too_long", "a call holds at most 2 MiB");
            lock (Gate)
            {
                Collect();
                if (pending.Count == MaxPending) throw new TandemException("busy", $"{MaxPending} calls are under way; wait for some");
                lastId++;
                var call = new PendingCall { Id = lastId, Method = method };
                Send(call.Id, method, text);
                pending.Add(call);
                return call;
            }
        }

        public bool Poll(PendingCall call)
        {
            lock (Gate)
            {
                Collect();
                return call.Done;
            }
        }

        public void Cancel(PendingCall call)
        {
            lock (Gate)
            {
                if (call.Done || call.Cancelled) return;
                call.Cancelled = true;
                Call("cancel", new Params { ["id"] = call.Id });
            }
        }

        // Takes the answers that have come. If the transport has broken, none ever will.
        void Collect()
        {
            try
            {
                while (pending.Count > 0 && Receive(polled, false)) Deliver(polled.Root);
            }
            catch (TandemException e)
            {
                FailPending(e);
            }
        }

        void FailPending(TandemException failure)
        {
            foreach (PendingCall call in pending) call.Failure = failure;
            pending.Clear();
        }

        void Send(int id, string method, JsonWriter parameters)
        {
            CheckOpen();
            line.Clear().OpenObject().Key("jsonrpc").Text("2.0").Key("id").Whole(id).Key("method").Text(method);
            line.Key("params").Raw(parameters.Bytes.Segment).CloseObject();
            transport.Send(line.Bytes);
        }

        bool Receive(JsonDocument answer, bool wait)
        {
            answer.Clear();
            if (!transport.Receive(answer.Bytes, wait)) return false;
            answer.Parse();
            return true;
        }

        void Deliver(JsonValue answer)
        {
            long id = answer["id"].AsLong();
            PendingCall call = pending.Find(c => c.Id == id);
            if (call == null) return;
            pending.Remove(call);
            call.Failure = FailureOf(answer);
            call.Answer = Json.From(answer["result"]);
            Stay.Answered(call);
        }

        static JsonWriter Encode(Params parameters) => new JsonWriter().Value(parameters ?? new Params());

        static TandemException FailureOf(JsonValue answer)
        {
            JsonValue error = answer["error"];
            return error.IsNull ? null : new TandemException(error["data"]["reason"].AsString(), error["message"].AsString());
        }
    }

    #endregion

    #region The side-car

#if !TANDEM_NO_SIDECAR
    sealed class Sidecar : ITransport
    {
        // Time enough for the side-car to deliver the last messages and leave.
        const int ExitMilliseconds = 20000;
        const int MaxLineBytes = 256 << 20;

        readonly Process child;
        readonly Stream stdin, stdout;
        // The chunk is larger than the stream's own buffer, which would otherwise make a read wait for more than has come.
        readonly byte[] chunk = new byte[1 << 16];
        readonly ByteBuffer partial = new ByteBuffer();
        int taken, filled;
        // A pipe cannot be polled on every system, so a poll leaves the read to another thread. A frame reads on its own.
        Task<int> reading;

        public Sidecar(string program, string[] flags)
        {
            var arguments = new StringBuilder("serve --stdio");
            foreach (string flag in flags) AppendArgument(arguments, flag);
            try
            {
                // stderr is inherited, so that there is no pipe for us to drain.
                child = Process.Start(new ProcessStartInfo(program, arguments.ToString())
                {
                    UseShellExecute = false,
                    CreateNoWindow = true,
                    RedirectStandardInput = true,
                    RedirectStandardOutput = true,
                });
            }
            catch (System.ComponentModel.Win32Exception e)
            {
                throw new TandemException("no_sidecar", "cannot start " + program + ": " + e.Message, e);
            }
            stdin = child.StandardInput.BaseStream;
            stdout = child.StandardOutput.BaseStream;
        }

        public void Dispose()
        {
            try
            {
                child.StandardInput.Close();
                if (!child.WaitForExit(ExitMilliseconds)) child.Kill();
            }
            catch (Exception e) when (e is IOException || e is InvalidOperationException || e is System.ComponentModel.Win32Exception)
            {
                // Each of these says that it has exited already.
            }
            stdout.Dispose();
            child.Dispose();
        }

        public string NextLog() => null;

        public void Send(ByteBuffer line)
        {
            line.Append((byte)'\n');
            try
            {
                stdin.Write(line.Data, 0, line.Length);
                stdin.Flush();
            }
            catch (IOException e)
            {
                throw Exited(e);
            }
        }

        public bool Receive(ByteBuffer line, bool wait)
        {
            while (taken < filled || Refill(wait))
            {
                int newline = Array.IndexOf(chunk, (byte)'\n', taken, filled - taken);
                int end = newline < 0 ? filled : newline + 1;
                if (partial.Length > MaxLineBytes) throw new TandemException("no_sidecar", "the child's answer has no end; is it Tandem's peer?");
                partial.Append(new ArraySegment<byte>(chunk, taken, end - taken));
                taken = end;
                if (newline < 0) continue;
                line.Append(partial.Segment);
                partial.Clear();
                return true;
            }
            return false;
        }

        bool Refill(bool wait)
        {
            if (!wait && reading == null)
            {
                reading = Task.Factory.StartNew(Read, CancellationToken.None, TaskCreationOptions.LongRunning, TaskScheduler.Default);
            }
            if (!wait && !reading.IsCompleted) return false;
            filled = reading == null ? Read() : reading.Result;
            taken = 0;
            reading = null;
            if (filled == 0) throw Exited(null);
            return true;
        }

        int Read()
        {
            try
            {
                return stdout.Read(chunk, 0, chunk.Length);
            }
            catch (Exception e) when (e is IOException || e is ObjectDisposedException)
            {
                return 0;
            }
        }

        static TandemException Exited(Exception cause) => new TandemException("no_sidecar", "the side-car has exited; its log is on stderr", cause);

        // Backslashes are special only before a quote, the closing one included.
        static void AppendArgument(StringBuilder line, string argument)
        {
            int slashes = 0;
            line.Append(" \"");
            foreach (char c in argument)
            {
                if (c == '"') line.Append('\\', slashes + 1);
                slashes = c == '\\' ? slashes + 1 : 0;
                line.Append(c);
            }
            line.Append('\\', slashes).Append('"');
        }
    }

    sealed class JsonFrames : IFrameSource
    {
        static readonly string[] Statuses = { "waiting", "playing", "paused", "stalled", "catching_up", "ended" };
        static readonly string[] Actions = { "save", "load", "step", "share" };

        readonly Connection connection;
        readonly JsonWriter parameters = new JsonWriter();
        readonly JsonDocument answer = new JsonDocument();
        readonly ByteBuffer decoded = new ByteBuffer();
        JsonValue result;
        JsonValue.Enumerator requests;

        public JsonFrames(Connection connection) { this.connection = connection; }

        public void Ask(RollbackLoop loop, byte[][] inputs)
        {
            parameters.Clear().OpenObject().Key("inputs").OpenArray();
            foreach (byte[] input in inputs) parameters.Base64(new ArraySegment<byte>(input));
            parameters.CloseArray().Key("checksums").OpenArray();
            foreach (KeyValuePair<int, ulong> sum in loop.Checksums)
            {
                parameters.OpenObject().Key("frame").Whole(sum.Key).Key("checksum").Hex(sum.Value).CloseObject();
            }
            parameters.CloseArray().Key("states").OpenArray();
            foreach (StateStore.Slot slot in loop.Shared.Slots)
            {
                parameters.OpenObject().Key("frame").Whole(slot.Frame).Key("state").Base64(slot.State.Segment).CloseObject();
            }
            parameters.CloseArray().CloseObject();
            result = connection.Exchange(loop.IsLookBack ? "look_back.advance" : "advance", parameters, answer);
            requests = result["requests"].GetEnumerator();
            ReadTick(loop.Tick);
        }

        public Json AsJson() => Json.From(result);

        public bool Next(Request request)
        {
            if (!requests.MoveNext()) return false;
            JsonValue from = requests.Current;
            request.Reset((RequestAction)from["do"].IndexIn(Actions), from["frame"].AsInt());
            request.ChecksumOnly = from["checksum_only"].AsBool();
            request.State = from["state"].AsBytes();
            if (request.Action == RequestAction.Step) ReadStep(from, request);
            return true;
        }

        void ReadStep(JsonValue from, Request request)
        {
            StepRequest step = request.Step;
            step.Replay = from["replay"].AsBool();
            step.CatchUp = from["catch_up"].AsBool();
            foreach (JsonValue seat in from["predicted"]) step.PredictedSeats |= 1u << seat.AsInt();
            foreach (JsonValue input in from["inputs"])
            {
                decoded.Clear();
                int length = input.Decode(decoded).Count;
                if (input.IsNull) step.Inputs.List.Add(null);
                else Buffer.BlockCopy(decoded.Data, 0, request.AddInput(length), 0, length);
            }
            foreach (JsonValue c in from["changes"])
            {
                step.SeatChanges.List.Add(new SeatChange(c["type"].AsString(), c["seat"].AsInt(), c["peer"].AsInt(), c["name"].AsString(), c["data"].AsBytes()));
            }
            foreach (JsonValue c in from["commands"]) step.SeatCommands.List.Add(new SeatCommand(c["seat"].AsInt(), c["data"].AsBytes()));
        }

        void ReadTick(Tick tick)
        {
            tick.Status = (RoomStatus)result["status"].IndexIn(Statuses);
            tick.Frame = result["frame"].AsInt();
            tick.InputFrame = result["input_frame"].AsInt();
            tick.Ahead = result["ahead"].AsInt();
            tick.From = result["from"].AsInt();
            tick.Ticks = result["ticks"].AsInt();
            tick.Confirmed = result["confirmed"].AsInt();
            tick.KeepFrom = result["keep_from"].AsInt();
            tick.Fraction = result["fraction"].AsDouble();
            tick.NextMicroseconds = result["next_us"].AsLong();
            JsonValue setup = result["setup"];
            tick.Seed = setup.IsNull ? 0 : Convert.ToUInt64(setup["seed"].AsString(), 16);
            tick.Settings = setup.IsNull ? null : setup["settings"].AsBytes() ?? Array.Empty<byte>();
            foreach (JsonValue seat in result["seats"]) tick.Seats.List.Add(seat.AsInt());
            foreach (JsonValue e in result["events"]) tick.Events.List.Add(ReadEvent(e));
            if (!result["world"].IsNull) tick.WorldJson.Bytes.Append(result["world"].Source);
        }

        static RoomEvent ReadEvent(JsonValue e) => new RoomEvent(e["type"].AsString())
        {
            Peer = e["peer"].AsInt(),
            Seat = e["seat"].AsInt(),
            Frame = e["frame"].AsInt(),
            Done = e["done"].AsInt(),
            Total = e["total"].AsInt(),
            Joiner = e["joiner"].AsInt(),
            Reason = e["reason"].AsString() ?? "",
            Text = e["text"].AsString() ?? "",
            Path = e["path"].AsString() ?? "",
            Topology = e["topology"].AsString() ?? "",
            Code = e["code"].AsString() ?? "",
            File = e["file"].AsString() ?? "",
            Method = e["method"].AsString() ?? "",
            Identity = e["identity"].AsBytes(),
        };
    }
#endif

    #endregion

    #region The library

    // IL2CPP knows this attribute by its name, and compiles an entry from C for the method that has it.
    [AttributeUsage(AttributeTargets.Method)]
    sealed class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type delegateType) { DelegateType = delegateType; }

        public Type DelegateType { get; }
    }

    // The functions and structs of sdk/c/tandem.h. All are blittable, so that no runtime has to marshal them.
    static class Native
    {
#if (UNITY_IOS && !UNITY_EDITOR) || TANDEM_STATIC
        const string Name = "__Internal";
#else
        const string Name = "tandem";
#endif
        public const int Version = 1, ReasonBytes = 32, ErrorBytes = 1024;
        public const uint Replay = 1, CatchUp = 2, ChecksumOnly = 4;

        [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
        public delegate void LogCallback(IntPtr user, IntPtr line);

#pragma warning disable 649 // C fills in these fields
        [StructLayout(LayoutKind.Sequential)]
        public struct Bytes
        {
            public IntPtr Data, Size;

            public int Length => checked((int)Size.ToInt64());
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Turn
        {
            public IntPtr Inputs, States, Checksums;
            public int InputCount, StateCount, ChecksumCount, LookBack;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Tick
        {
            public int Status, Frame, InputFrame, Ahead, From, Ticks, Confirmed, KeepFrom;
            public int SeatCount, RequestCount, EventCount, HasSetup;
            public long NextMicroseconds;
            public double Fraction;
            public ulong Seed;
            public Bytes Settings;
            public IntPtr Seats, Requests, Events, World;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Request
        {
            public int Action, Frame;
            public uint Flags, Predicted;
            public int InputCount, ChangeCount, CommandCount;
            public IntPtr Inputs, Changes, Commands;
            public Bytes State;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Change
        {
            public IntPtr Type, Name;
            public Bytes Data;
            public int Seat, Peer;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Command
        {
            public Bytes Data;
            public int Seat;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Event
        {
            public IntPtr Type, Reason, Text, Path, Topology, Code, File, Method;
            public Bytes Identity;
            public int Peer, Seat, Frame, Done, Total, Joiner;
        }
#pragma warning restore 649

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern int libtandem_version();

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern int libtandem_open(IntPtr[] flags, int count, LogCallback log, IntPtr user, out ulong peer, byte[] error);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern int libtandem_send(ulong peer, byte[] line, IntPtr size, byte[] error);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern int libtandem_receive(ulong peer, int waitMilliseconds, out Bytes line, byte[] error);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern int libtandem_advance(ulong peer, ref Turn turn, out IntPtr tick, byte[] error);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern int libtandem_tick_json(ulong peer, int lookBack, out Bytes text, byte[] error);

        [DllImport(Name, CallingConvention = CallingConvention.Cdecl)]
        public static extern int libtandem_close(ulong peer, int waitMilliseconds, byte[] error);

        public static Bytes Terminated(IntPtr text)
        {
            int size = 0;
            while (text != IntPtr.Zero && Marshal.ReadByte(text, size) != 0) size++;
            return new Bytes { Data = text, Size = (IntPtr)size };
        }

        public static string ToText(IntPtr text) => text == IntPtr.Zero ? "" : Encoding.UTF8.GetString(ToArray(Terminated(text)));

        public static byte[] ToArray(Bytes bytes)
        {
            if (bytes.Data == IntPtr.Zero) return null;
            var array = new byte[bytes.Length];
            Marshal.Copy(bytes.Data, array, 0, array.Length);
            return array;
        }

        public static void Append(ByteBuffer to, Bytes bytes)
        {
            int size = bytes.Length, at = to.Extend(size);
            if (size > 0) Marshal.Copy(bytes.Data, to.Data, at, size);
        }
    }

    // A reused array of structs that are copied from C. Marshal.PtrToStructure would box each, and a pointer needs unsafe code.
    sealed class NativeArray<T> where T : struct
    {
        readonly int itemBytes = Marshal.SizeOf<T>();
        readonly ByteBuffer bytes = new ByteBuffer();
        T[] items = new T[16];

        // The array may be longer than count.
        public T[] Read(IntPtr first, int count)
        {
            if (count == 0) return items;
            if (items.Length < count) items = new T[2 * count];
            bytes.Clear();
            Native.Append(bytes, new Native.Bytes { Data = first, Size = (IntPtr)(count * itemBytes) });
            GCHandle pin = GCHandle.Alloc(items, GCHandleType.Pinned);
            Marshal.Copy(bytes.Data, 0, pin.AddrOfPinnedObject(), bytes.Length);
            pin.Free();
            return items;
        }
    }

    // Arrays that the collector must not move during one call of C.
    sealed class Pins
    {
        readonly List<GCHandle> handles = new List<GCHandle>();

        public IntPtr Add(Array array)
        {
            GCHandle handle = GCHandle.Alloc(array, GCHandleType.Pinned);
            handles.Add(handle);
            return handle.AddrOfPinnedObject();
        }

        public void Release()
        {
            foreach (GCHandle handle in handles) handle.Free();
            handles.Clear();
        }
    }

    // One handle of libtandem.
    sealed class Library : ITransport
    {
        // Time enough to deliver the last messages and leave.
        const int CloseMilliseconds = 20000;
        const int ReceiveMilliseconds = 1000, MaxLogLines = 1024;

        // C keeps a pointer to this delegate, so it must never be collected.
        static readonly Native.LogCallback Callback = TakeLog;
        // The library logs only inside a peer's own call, on the calling thread, so these lines are that call's.
        [ThreadStatic] static List<string> logged;

        readonly byte[] error = new byte[Native.ErrorBytes];
        readonly Queue<string> log = new Queue<string>();
        ulong handle;

        public Library(string[] flags)
        {
            CheckVersion();
            var pins = new Pins();
            try
            {
                IntPtr[] texts = Array.ConvertAll(flags, flag => pins.Add(Encoding.UTF8.GetBytes(flag + "\0")));
                Check(Native.libtandem_open(texts, texts.Length, Callback, IntPtr.Zero, out handle, error));
            }
            finally
            {
                pins.Release();
            }
        }

        // An editor keeps the library when it reloads a game's scripts, and with it any peer that was not disposed.
        ~Library() { Close(0); }

        public void Dispose()
        {
            Close(CloseMilliseconds);
            GC.SuppressFinalize(this);
        }

        public void CheckOpen()
        {
            if (handle == 0) throw new ObjectDisposedException(nameof(Peer));
        }

        public string NextLog() => log.Count > 0 ? log.Dequeue() : null;

        public void Send(ByteBuffer line) => Check(Native.libtandem_send(handle, line.Data, (IntPtr)line.Length, error));

        public bool Receive(ByteBuffer line, bool wait)
        {
            Native.Bytes answer;
            do
            {
                Check(Native.libtandem_receive(handle, wait ? ReceiveMilliseconds : 0, out answer, error));
            }
            while (wait && answer.Data == IntPtr.Zero);
            Native.Append(line, answer);
            return answer.Data != IntPtr.Zero;
        }

        public IntPtr Advance(ref Native.Turn turn)
        {
            Check(Native.libtandem_advance(handle, ref turn, out IntPtr tick, error));
            return tick;
        }

        public Native.Bytes TickJson(int lookBack)
        {
            Check(Native.libtandem_tick_json(handle, lookBack, out Native.Bytes text, error));
            return text;
        }

        void Close(int waitMilliseconds)
        {
            if (handle == 0) return;
            Native.libtandem_close(handle, waitMilliseconds, null);
            handle = 0;
            KeepLog();
        }

        void Check(int succeeded)
        {
            KeepLog();
            if (succeeded == 0) throw new TandemException(ErrorText(0), ErrorText(Native.ReasonBytes));
        }

        string ErrorText(int at) => Encoding.UTF8.GetString(error, at, Array.IndexOf(error, (byte)0, at) - at);

        void KeepLog()
        {
            if (logged == null) return;
            foreach (string line in logged) log.Enqueue(line);
            while (log.Count > MaxLogLines) log.Dequeue();
            logged = null;
        }

        // The game's own Log is called later, since an exception must not unwind through C.
        [MonoPInvokeCallback(typeof(Native.LogCallback))]
        static void TakeLog(IntPtr user, IntPtr line)
        {
            if (logged == null) logged = new List<string>();
            logged.Add(Native.ToText(line));
        }

        static void CheckVersion()
        {
            int version;
            try
            {
                version = Native.libtandem_version();
            }
            catch (Exception e) when (e is DllNotFoundException || e is EntryPointNotFoundException || e is BadImageFormatException)
            {
                throw new TandemException("no_library", "cannot load libtandem.so, tandem.dll or libtandem.dylib; put this platform's beside the game", e);
            }
            if (version == Native.Version) return;
            throw new TandemException("no_library", $"libtandem has interface {version}, and Tandem.cs {Native.Version}; take both from one release");
        }
    }

    sealed class NativeFrames : IFrameSource
    {
        readonly Library library;
        readonly Pins pins = new Pins();
        readonly NativeArray<Native.Tick> ticks = new NativeArray<Native.Tick>();
        readonly NativeArray<Native.Request> requestArray = new NativeArray<Native.Request>();
        readonly NativeArray<Native.Bytes> stepInputs = new NativeArray<Native.Bytes>();
        readonly NativeArray<Native.Change> changes = new NativeArray<Native.Change>();
        readonly NativeArray<Native.Command> commands = new NativeArray<Native.Command>();
        readonly NativeArray<Native.Event> events = new NativeArray<Native.Event>();
        Native.Bytes[] inputViews = new Native.Bytes[4], stateViews = new Native.Bytes[4];
        ulong[] checksums = new ulong[32];
        Native.Request[] requests;
        int requestCount, nextRequest, lookBack;

        public NativeFrames(Library library) { this.library = library; }

        public void Ask(RollbackLoop loop, byte[][] inputs)
        {
            lookBack = loop.IsLookBack ? 1 : 0;
            Native.Tick tick;
            try
            {
                Native.Turn turn = PinTurn(loop, inputs);
                tick = ticks.Read(library.Advance(ref turn), 1)[0];
            }
            finally
            {
                pins.Release();
            }
            requests = requestArray.Read(tick.Requests, tick.RequestCount);
            requestCount = tick.RequestCount;
            nextRequest = 0;
            ReadTick(ref tick, loop.Tick);
        }

        public Json AsJson()
        {
            var document = new JsonDocument();
            Native.Append(document.Bytes, library.TickJson(lookBack));
            return Json.From(document.Parse());
        }

        public bool Next(Request request)
        {
            if (nextRequest == requestCount) return false;
            library.CheckOpen(); // a callback that disposed of the peer has freed the tick
            Native.Request from = requests[nextRequest];
            nextRequest++;
            request.Reset((RequestAction)from.Action, from.Frame);
            request.ChecksumOnly = (from.Flags & Native.ChecksumOnly) != 0;
            request.State = Native.ToArray(from.State);
            if (request.Action == RequestAction.Step) ReadStep(ref from, request);
            return true;
        }

        Native.Turn PinTurn(RollbackLoop loop, byte[][] inputs)
        {
            List<StateStore.Slot> states = loop.Shared.Slots;
            if (inputViews.Length < inputs.Length) inputViews = new Native.Bytes[inputs.Length];
            if (stateViews.Length < states.Count) stateViews = new Native.Bytes[states.Count];
            if (checksums.Length < loop.Checksums.Count) checksums = new ulong[2 * loop.Checksums.Count];
            for (int i = 0; i < inputs.Length; i++) inputViews[i] = Pin(inputs[i], inputs[i].Length);
            for (int i = 0; i < states.Count; i++) stateViews[i] = Pin(states[i].State.Data, states[i].State.Length);
            for (int i = 0; i < loop.Checksums.Count; i++) checksums[i] = loop.Checksums[i].Value;
            return new Native.Turn
            {
                Inputs = pins.Add(inputViews),
                InputCount = inputs.Length,
                States = pins.Add(stateViews),
                StateCount = states.Count,
                Checksums = pins.Add(checksums),
                ChecksumCount = loop.Checksums.Count,
                LookBack = lookBack,
            };
        }

        Native.Bytes Pin(byte[] bytes, int size) => new Native.Bytes { Data = pins.Add(bytes), Size = (IntPtr)size };

        void ReadStep(ref Native.Request from, Request request)
        {
            StepRequest step = request.Step;
            step.Replay = (from.Flags & Native.Replay) != 0;
            step.CatchUp = (from.Flags & Native.CatchUp) != 0;
            step.PredictedSeats = from.Predicted;
            Native.Bytes[] inputs = stepInputs.Read(from.Inputs, from.InputCount);
            for (int i = 0; i < from.InputCount; i++)
            {
                int length = inputs[i].Length;
                if (inputs[i].Data == IntPtr.Zero) step.Inputs.List.Add(null);
                else Marshal.Copy(inputs[i].Data, request.AddInput(length), 0, length);
            }
            Native.Change[] changed = changes.Read(from.Changes, from.ChangeCount);
            for (int i = 0; i < from.ChangeCount; i++)
            {
                Native.Change c = changed[i];
                step.SeatChanges.List.Add(new SeatChange(Native.ToText(c.Type), c.Seat, c.Peer, Native.ToText(c.Name), Native.ToArray(c.Data)));
            }
            Native.Command[] given = commands.Read(from.Commands, from.CommandCount);
            for (int i = 0; i < from.CommandCount; i++) step.SeatCommands.List.Add(new SeatCommand(given[i].Seat, Native.ToArray(given[i].Data)));
        }

        void ReadTick(ref Native.Tick from, Tick tick)
        {
            tick.Status = (RoomStatus)from.Status;
            tick.Frame = from.Frame;
            tick.InputFrame = from.InputFrame;
            tick.Ahead = from.Ahead;
            tick.From = from.From;
            tick.Ticks = from.Ticks;
            tick.Confirmed = from.Confirmed;
            tick.KeepFrom = from.KeepFrom;
            tick.Fraction = from.Fraction;
            tick.NextMicroseconds = from.NextMicroseconds;
            tick.Seed = from.Seed;
            tick.Settings = from.HasSetup == 0 ? null : Native.ToArray(from.Settings) ?? Array.Empty<byte>();
            for (int i = 0; i < from.SeatCount; i++) tick.Seats.List.Add(Marshal.ReadInt32(from.Seats, i * sizeof(int)));
            Native.Event[] news = events.Read(from.Events, from.EventCount);
            for (int i = 0; i < from.EventCount; i++) tick.Events.List.Add(ReadEvent(news[i]));
            Native.Append(tick.WorldJson.Bytes, Native.Terminated(from.World));
        }

        static RoomEvent ReadEvent(Native.Event e) => new RoomEvent(Native.ToText(e.Type))
        {
            Peer = e.Peer,
            Seat = e.Seat,
            Frame = e.Frame,
            Done = e.Done,
            Total = e.Total,
            Joiner = e.Joiner,
            Reason = Native.ToText(e.Reason),
            Text = Native.ToText(e.Text),
            Path = Native.ToText(e.Path),
            Topology = Native.ToText(e.Topology),
            Code = Native.ToText(e.Code),
            File = Native.ToText(e.File),
            Method = Native.ToText(e.Method),
            Identity = Native.ToArray(e.Identity),
        };
    }

    #endregion

    #region JSON

    /// <summary>
    /// A JSON object to send. A value is null, a bool, a number, a string, a byte[] (which goes as
    /// base64), a Json, a Params or a sequence of these.
    /// </summary>
    public sealed class Params : Dictionary<string, object> { }

    /// <summary>A value in an answer. A missing field is null, and null reads as false, 0 or empty.</summary>
    public sealed class Json
    {
        static readonly Json Null = new Json(null);
        static readonly CultureInfo Invariant = CultureInfo.InvariantCulture;

        // null, bool, long, double, string, List<Json> or Params whose values are Json
        internal readonly object Value;

        Json(object value) { Value = value; }

        public Json this[string key] => Value is Params fields && fields.TryGetValue(key, out object field) ? (Json)field : Null;
        public IReadOnlyList<Json> Items => Value as IReadOnlyList<Json> ?? Array.Empty<Json>();
        public IEnumerable<string> Keys => Value is Params fields ? (IEnumerable<string>)fields.Keys : Array.Empty<string>();
        public bool IsNull => Value == null;

        public bool AsBool() => Convert.ToBoolean(Value, Invariant);
        public int AsInt() => Convert.ToInt32(Value, Invariant);
        public long AsLong() => Convert.ToInt64(Value, Invariant);
        public double AsDouble() => Convert.ToDouble(Value, Invariant);
        public string AsString() => (string)Value;
        /// <summary>Decodes base64. Null stays null.</summary>
        public byte[] AsBytes() => IsNull ? null : Convert.FromBase64String(AsString());

        public override string ToString()
        {
            ByteBuffer text = new JsonWriter().Value(Value).Bytes;
            return Encoding.UTF8.GetString(text.Data, 0, text.Length);
        }

        internal IReadOnlyList<T> Map<T>(Converter<Json, T> convert) => new List<Json>(Items).ConvertAll(convert);

        internal static Json From(IEnumerable items)
        {
            var document = new JsonDocument();
            document.Bytes.Append(new JsonWriter().Value(items).Bytes.Segment);
            return From(document.Parse());
        }

        internal static Json From(JsonValue value)
        {
            switch (value.Kind)
            {
                case JsonKind.Null:
                    return Null;
                case JsonKind.Bool:
                    return new Json(value.AsBool());
                case JsonKind.String:
                    return new Json(value.AsString());
                case JsonKind.Number:
                    string word = Encoding.UTF8.GetString(value.Source.Array, value.Source.Offset, value.Source.Count);
                    return long.TryParse(word, NumberStyles.Integer, Invariant, out long whole) ? new Json(whole) : new Json(value.AsDouble());
                case JsonKind.Array:
                    var items = new List<Json>();
                    foreach (JsonValue item in value) items.Add(From(item));
                    return new Json(items);
                default:
                    var fields = new Params();
                    for (JsonValue.Enumerator parts = value.GetEnumerator(); parts.MoveNext();)
                    {
                        string key = parts.Current.AsString();
                        if (parts.MoveNext()) fields[key] = From(parts.Current);
                    }
                    return new Json(fields);
            }
        }
    }

    // Bytes that grow, and are reused.
    sealed class ByteBuffer
    {
        // A line with a state in it is rare, so its memory is not kept.
        const int SmallBytes = 256, KeptBytes = 8 << 20;

        public byte[] Data = new byte[SmallBytes];
        public int Length;

        public ArraySegment<byte> Segment => new ArraySegment<byte>(Data, 0, Length);

        public void Clear()
        {
            Length = 0;
            if (Data.Length > KeptBytes) Data = new byte[SmallBytes];
        }

        // Makes room at the end, and returns where it begins.
        public int Extend(int count)
        {
            int at = Length;
            if (at + count > Data.Length) Array.Resize(ref Data, Math.Max(at + count + count / 4, 2 * at));
            Length = at + count;
            return at;
        }

        public void Append(byte b)
        {
            int at = Extend(1);
            Data[at] = b;
        }

        public void Append(ArraySegment<byte> bytes)
        {
            int at = Extend(bytes.Count);
            if (bytes.Count > 0) Buffer.BlockCopy(bytes.Array, bytes.Offset, Data, at, bytes.Count);
        }

        public static byte[] Copy(ArraySegment<byte> bytes)
        {
            var copy = new byte[bytes.Count];
            Buffer.BlockCopy(bytes.Array, bytes.Offset, copy, 0, copy.Length);
            return copy;
        }
    }

    // Writes JSON, with its commas. Only Value allocates.
    sealed class JsonWriter
    {
        public const string Base64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

        public readonly ByteBuffer Bytes = new ByteBuffer();
        bool afterValue;

        public JsonWriter Clear()
        {
            Bytes.Clear();
            afterValue = false;
            return this;
        }

        public JsonWriter OpenObject() => Comma().Put('{');
        public JsonWriter CloseObject() => Put('}').EndValue();
        public JsonWriter OpenArray() => Comma().Put('[');
        public JsonWriter CloseArray() => Put(']').EndValue();
        public JsonWriter Flag(bool value) => Word(value ? "true" : "false");
        public JsonWriter Whole(long value) => Comma().PutDigits(value).EndValue();
        public JsonWriter QuotedWhole(long value) => Comma().Put('"').PutDigits(value).Put('"').EndValue();
        public JsonWriter Hex(ulong value) => Comma().Put('"').PutHex(value, 16).Put('"').EndValue();

        public JsonWriter Key(string name)
        {
            Text(name).Put(':');
            afterValue = false;
            return this;
        }

        public JsonWriter Raw(ArraySegment<byte> json)
        {
            Comma().Bytes.Append(json);
            return EndValue();
        }

        public JsonWriter Real(double value)
        {
            Decimals.Split(Finite(value), out long digits, out int exponent);
            return Comma().PutDigits(digits).Put('e').PutDigits(exponent).EndValue();
        }

        public JsonWriter Text(string text)
        {
            if (text == null) return Word("null");
            Comma().Put('"');
            for (int i = 0; i < text.Length; i++)
            {
                char c = text[i];
                if (c < ' ' || c == '"' || c == '\\') Put('\\').Put('u').PutHex(c, 4);
                else if (c < 128) Put(c);
                else i += PutUtf8(text, i) - 1;
            }
            return Put('"').EndValue();
        }

        public JsonWriter Base64(ArraySegment<byte> bytes)
        {
            Comma().Put('"');
            int at = Bytes.Extend((bytes.Count + 2) / 3 * 4);
            byte[] from = bytes.Array, to = Bytes.Data;
            for (int i = bytes.Offset, left = bytes.Count; left > 0; i += 3, left -= 3, at += 4)
            {
                int bits = from[i] << 16 | (left > 1 ? from[i + 1] << 8 : 0) | (left > 2 ? from[i + 2] : 0);
                for (int digit = 0; digit < 4; digit++) to[at + digit] = (byte)(digit > left ? '=' : Base64Digits[(bits >> (18 - 6 * digit)) & 63]);
            }
            return Put('"').EndValue();
        }

        // Takes what a Params may hold.
        public JsonWriter Value(object value)
        {
            if (value == null || value is string) return Text((string)value);
            if (value is Json json) return Value(json.Value);
            if (value is bool flag) return Flag(flag);
            if (value is byte[] bytes) return Base64(new ArraySegment<byte>(bytes));
            if (value is Params fields)
            {
                OpenObject();
                foreach (KeyValuePair<string, object> field in fields) Key(field.Key).Value(field.Value);
                return CloseObject();
            }
            if (value is IEnumerable items)
            {
                OpenArray();
                foreach (object item in items) Value(item);
                return CloseArray();
            }
            TypeCode code = value is Enum ? TypeCode.Object : Convert.GetTypeCode(value);
            if (code < TypeCode.SByte || code > TypeCode.Decimal) throw new ArgumentException("JSON cannot hold " + value, nameof(value));
            Finite(Convert.ToDouble(value, CultureInfo.InvariantCulture));
            // Under Mono, "R" loses the last bit of some doubles.
            string format = value is double ? "G17" : value is float ? "R" : null;
            return Word(((IFormattable)value).ToString(format, CultureInfo.InvariantCulture));
        }

        static double Finite(double value)
        {
            if (double.IsNaN(value) || double.IsInfinity(value)) throw new TandemException("bad_value", "a number is NaN or infinite");
            return value;
        }

        JsonWriter Word(string word)
        {
            Comma();
            foreach (char c in word) Put(c);
            return EndValue();
        }

        JsonWriter Comma()
        {
            if (afterValue) Put(',');
            afterValue = false;
            return this;
        }

        JsonWriter EndValue()
        {
            afterValue = true;
            return this;
        }

        JsonWriter Put(char c)
        {
            Bytes.Append((byte)c);
            return this;
        }

        // Writes one code point, and returns how many chars it had.
        int PutUtf8(string text, int index)
        {
            int chars = char.IsSurrogatePair(text, index) ? 2 : 1, at = Bytes.Extend(4);
            Bytes.Length = at + Encoding.UTF8.GetBytes(text, index, chars, Bytes.Data, at);
            return chars;
        }

        // It never negates the whole value, which would overflow for the least.
        JsonWriter PutDigits(long value)
        {
            if (value <= -10 || value >= 10) PutDigits(value / 10);
            else if (value < 0) Put('-');
            return Put((char)('0' + Math.Abs(value % 10)));
        }

        JsonWriter PutHex(ulong value, int digits)
        {
            for (int shift = 4 * digits - 4; shift >= 0; shift -= 4) Put("0123456789abcdef"[(int)((value >> shift) & 15)]);
            return this;
        }
    }

    // Converts between a double and digits × 10^exponent, and loses only the sign of zero. Mono cannot do so without a string,
    // nor always exactly with one, and its BigInteger allocates.
    static class Decimals
    {
        // A double with a fraction f and an exponent field e is (Hidden + f) × 2^(e - Bias), or f × 2^(1 - Bias) if e is 0.
        const int FractionBits = 52, Bias = 1075, MaxField = 2046;
        const long Hidden = 1L << FractionBits;
        const double BitsPerDigit = 3.321928094887362;
        // These hold the longest product, which the smallest double needs: 64 bits times 2^1140.
        const int MaxLimbs = 40;

        // A whole number in base 2^32, lowest limb first.
        [ThreadStatic] static uint[] limbs;

        public static void Split(double value, out long digits, out int exponent)
        {
            digits = 0;
            exponent = 0;
            if (value == 0) return;
            // This gives 18 digits, or the 17 that suffice if Log10 has rounded up.
            exponent = (int)Math.Floor(Math.Log10(Math.Abs(value))) - 17;
            long bits = BitConverter.DoubleToInt64Bits(Math.Abs(value));
            int field = (int)(bits >> FractionBits);
            digits = Math.Sign(value) * Scale(field == 0 ? bits : Hidden + bits % Hidden, Math.Max(field, 1) - Bias, -exponent, out _);
            for (; digits % 10 == 0; exponent++) digits /= 10;
        }

        public static double Join(long digits, int exponent)
        {
            if (digits < 0) return -Join(-digits, exponent);
            double size = (Math.Log10(digits) + exponent) * BitsPerDigit;
            if (size < -Bias - 1) return 0;
            if (size > Bias) return double.PositiveInfinity;
            int twos = 60 - (int)size;
            long scaled = Scale(digits, twos, exponent, out bool inexact);
            // Leave the bits of the result, and one more to round by. A tie goes to the even neighbour.
            for (; scaled >= 4 * Hidden || twos > Bias; twos--, scaled /= 2) inexact |= scaled % 2 != 0;
            long rounded = scaled / 2;
            if (scaled % 2 != 0 && (inexact || rounded % 2 != 0)) rounded++;
            if (Bias - twos >= MaxField) return double.PositiveInfinity;
            // The hidden bit adds one to the exponent field, as does a carry out of the fraction.
            return BitConverter.Int64BitsToDouble((Bias - twos) * Hidden + rounded);
        }

        // Returns whole × 2^twos × 10^tens, rounded down, which must fit in a long.
        static long Scale(long whole, int twos, int tens, out bool inexact)
        {
            uint[] number = limbs ?? (limbs = new uint[MaxLimbs]);
            number[0] = unchecked((uint)whole);
            number[1] = (uint)(whole >> 32);
            int length = 2;
            while (twos > 0 || tens > 0)
            {
                ulong factor = TakeFactor(ref twos, ref tens, +1), carry = 0;
                for (int i = 0; i < length; i++, carry >>= 32) number[i] = unchecked((uint)(carry += number[i] * factor));
                if (carry != 0) number[length++] = (uint)carry;
            }
            inexact = false;
            while (twos < 0 || tens < 0)
            {
                ulong divisor = TakeFactor(ref twos, ref tens, -1), rest = 0;
                for (int i = length - 1; i >= 0; i--, rest %= divisor) number[i] = (uint)((rest = rest << 32 | number[i]) / divisor);
                inexact |= rest != 0;
            }
            return (long)number[1] << 32 | number[0];
        }

        // Takes from an exponent that has this sign as large a power as fits in a limb.
        static uint TakeFactor(ref int twos, ref int tens, int sign)
        {
            uint factor = 1;
            for (; tens * sign > 0 && factor <= uint.MaxValue / 10; tens -= sign) factor *= 10;
            if (factor > 1) return factor;
            int shift = Math.Min(twos * sign, 31);
            twos -= shift * sign;
            return 1u << shift;
        }
    }

    enum JsonKind { Null, Bool, Number, String, Array, Object }

    // A text of JSON and the places of its values, in memory that is reused.
    sealed class JsonDocument
    {
        const int MaxDepth = 64;

        public struct Token
        {
            public JsonKind Kind;
            // A string that is ASCII with no escapes.
            public bool Plain;
            // Start and End are in Bytes. Next is the token after this value and all that is inside it.
            public int Start, End, Next;
        }

        public readonly ByteBuffer Bytes = new ByteBuffer();
        public Token[] Tokens = new Token[256];
        // It changes with the text, so that an old JsonValue cannot read the new.
        public int Version;

        char[] chars = new char[256];
        int count, at;

        public JsonValue Root => count == 0 ? default(JsonValue) : new JsonValue(this, 0);

        public void Clear()
        {
            Bytes.Clear();
            count = 0;
            Version = unchecked(Version + 1);
        }

        // The text is Tandem's own, so only what could lead out of it is checked.
        public JsonValue Parse()
        {
            count = 0;
            at = 0;
            if (Bytes.Length > 0) ReadValue(0);
            return Root;
        }

        // Gives a string's characters, which the next call overwrites.
        public ArraySegment<char> Unescape(Token token)
        {
            int size = token.End - token.Start - 2, length = 0;
            if (chars.Length < size) chars = new char[2 * size];
            size = Encoding.UTF8.GetChars(Bytes.Data, token.Start + 1, size, chars, 0);
            for (int i = 0; i < size; i++, length++)
            {
                chars[length] = chars[i];
                if (chars[i] != '\\') continue;
                i++;
                int code = chars[i], control = "bfnrt".IndexOf(chars[i]);
                if (control >= 0) code = "\b\f\n\r\t"[control];
                if (code == 'u' && i + 4 < size)
                {
                    code = 0;
                    for (int digit = 1; digit <= 4; digit++) code = code * 16 + Uri.FromHex(chars[i + digit]);
                    i += 4;
                }
                chars[length] = (char)code;
            }
            return new ArraySegment<char>(chars, 0, length);
        }

        void ReadValue(int depth)
        {
            if (depth > MaxDepth) throw Malformed();
            if (count == Tokens.Length) Array.Resize(ref Tokens, 2 * count);
            int index = count;
            count++;
            char first = SkipSeparators();
            var token = new Token { Start = at, Kind = KindOf(first) };
            at++;
            if (token.Kind == JsonKind.String)
            {
                token.Plain = SkipString();
            }
            else if (token.Kind == JsonKind.Array || token.Kind == JsonKind.Object)
            {
                while (SkipSeparators() != (first == '[' ? ']' : '}')) ReadValue(depth + 1);
                at++;
            }
            else
            {
                while (at < Bytes.Length && Peek() > ' ' && Peek() != ',' && Peek() != ']' && Peek() != '}') at++;
            }
            token.End = at;
            token.Next = count;
            Tokens[index] = token;
        }

        bool SkipString()
        {
            bool plain = true;
            for (char c = Peek(); c != '"'; c = Peek())
            {
                plain &= c != '\\' && c < 128;
                at += c == '\\' ? 2 : 1;
            }
            at++;
            return plain;
        }

        char SkipSeparators()
        {
            while (Peek() <= ' ' || Peek() == ',' || Peek() == ':') at++;
            return Peek();
        }

        char Peek()
        {
            if (at >= Bytes.Length) throw Malformed();
            return (char)Bytes.Data[at];
        }

        static JsonKind KindOf(char first)
        {
            if (first == '"') return JsonKind.String;
            if (first == '-' || (first >= '0' && first <= '9')) return JsonKind.Number;
            if (first == '[') return JsonKind.Array;
            if (first == '{') return JsonKind.Object;
            if (first == 't' || first == 'f') return JsonKind.Bool;
            if (first == 'n') return JsonKind.Null;
            throw Malformed();
        }

        public static TandemException Malformed() => new TandemException("no_sidecar", "the side-car's answer was cut short, or is not JSON");
    }

    // A value in a JsonDocument. The default is null, as is a missing field. Only AsString and AsBytes allocate.
    struct JsonValue
    {
        static readonly byte[] Base64Values = MakeBase64Values();

        readonly JsonDocument document;
        readonly int index, version;

        public JsonValue(JsonDocument document, int index)
        {
            this.document = document;
            this.index = index;
            version = document.Version;
        }

        // Walks an array's items, or an object's keys and values by turns.
        public struct Enumerator
        {
            JsonDocument document;
            int next, end;

            public Enumerator(JsonValue parent) : this()
            {
                document = parent.document;
                next = parent.index + 1;
                end = parent.Token.Next;
            }

            public JsonValue Current { get; private set; }

            public bool MoveNext()
            {
                bool more = next < end;
                Current = more ? new JsonValue(document, next) : default(JsonValue);
                if (more) next = document.Tokens[next].Next;
                return more;
            }
        }

        JsonDocument.Token Token
        {
            get
            {
                if (document == null) return default(JsonDocument.Token);
                if (document.Version != version) throw new InvalidOperationException("a later call has reused this value's memory; copy what must last");
                return document.Tokens[index];
            }
        }

        public JsonKind Kind => Token.Kind;
        public bool IsNull => Kind == JsonKind.Null;
        public ArraySegment<byte> Source => new ArraySegment<byte>(document.Bytes.Data, Token.Start, Token.End - Token.Start);

        public JsonValue this[string key]
        {
            get
            {
                if (Kind != JsonKind.Object) return default(JsonValue);
                JsonDocument.Token[] tokens = document.Tokens;
                for (int i = index + 1; i + 1 < tokens[index].Next; i = tokens[i + 1].Next)
                {
                    if (Matches(tokens[i], key)) return new JsonValue(document, i + 1);
                }
                return default(JsonValue);
            }
        }

        public int Count
        {
            get
            {
                int count = 0;
                for (Enumerator items = GetEnumerator(); items.MoveNext();) count++;
                return count;
            }
        }

        public Enumerator GetEnumerator() => new Enumerator(this);

        public bool Is(string text) => Matches(Token, text);

        public int IndexIn(string[] words)
        {
            for (int i = 0; i < words.Length; i++)
            {
                if (Is(words[i])) return i;
            }
            return -1;
        }

        public bool AsBool() => Kind == JsonKind.Bool && document.Bytes.Data[Token.Start] == 't';

        // Null is -1, as in tandem.h.
        public int AsInt() => IsNull ? -1 : (int)AsLong();

        // Null is 0. A number of 64 bits may be in a string.
        public long AsLong()
        {
            JsonDocument.Token token = Token;
            long value = 0, sign = 1;
            for (int i = token.Start; i < token.End; i++)
            {
                byte b = document.Bytes.Data[i];
                if (b == '-') sign = -1;
                else if (b >= '0' && b <= '9') value = unchecked(value * 10 + sign * (b - '0'));
                else if (b != '"') return (long)AsDouble();
            }
            return value;
        }

        public double AsDouble()
        {
            const long MostDigits = 100000000000000000;
            JsonDocument.Token token = Token;
            if (token.Kind != JsonKind.Number) return 0;
            byte[] text = document.Bytes.Data;
            long digits = 0;
            int exponent = 0, i = token.Start;
            for (bool inFraction = false; i < token.End && text[i] != 'e' && text[i] != 'E'; i++)
            {
                inFraction |= text[i] == '.';
                if (text[i] < '0') continue;
                if (digits < MostDigits) digits = digits * 10 + (text[i] - '0');
                else exponent++;
                if (inFraction) exponent--;
            }
            int power = 0, sign = 1;
            for (i++; i < token.End; i++)
            {
                if (text[i] == '-') sign = -1;
                else if (text[i] != '+') power = power * 10 + (text[i] - '0');
            }
            return Decimals.Join(text[token.Start] == '-' ? -digits : digits, exponent + sign * power);
        }

        public string AsString()
        {
            JsonDocument.Token token = Token;
            if (token.Kind != JsonKind.String) return null;
            if (token.Plain) return Encoding.UTF8.GetString(document.Bytes.Data, token.Start + 1, token.End - token.Start - 2);
            ArraySegment<char> chars = document.Unescape(token);
            return new string(chars.Array, 0, chars.Count);
        }

        public byte[] AsBytes() => IsNull ? null : ByteBuffer.Copy(Decode(new ByteBuffer()));

        // Appends the bytes of a string in base64, and returns them.
        public ArraySegment<byte> Decode(ByteBuffer to)
        {
            JsonDocument.Token token = Token;
            int start = to.Extend(token.End - token.Start), end = start, bits = 0, held = 0;
            for (int i = token.Start + 1; token.Kind == JsonKind.String && i < token.End - 1 && document.Bytes.Data[i] != '='; i++)
            {
                bits = (bits << 6 | Base64Values[document.Bytes.Data[i]]) & 0xFFFF;
                held += 6;
                if (held < 8) continue;
                held -= 8;
                to.Data[end] = (byte)((bits >> held) & 255);
                end++;
            }
            to.Length = end;
            return new ArraySegment<byte>(to.Data, start, end - start);
        }

        bool Matches(JsonDocument.Token token, string text)
        {
            if (token.Kind != JsonKind.String || text == null) return false;
            int same = 0;
            if (token.Plain)
            {
                if (token.End - token.Start - 2 != text.Length) return false;
                while (same < text.Length && document.Bytes.Data[token.Start + 1 + same] == text[same]) same++;
                return same == text.Length;
            }
            ArraySegment<char> chars = document.Unescape(token);
            if (chars.Count != text.Length) return false;
            while (same < text.Length && chars.Array[same] == text[same]) same++;
            return same == text.Length;
        }

        static byte[] MakeBase64Values()
        {
            var values = new byte[256];
            for (byte i = 0; i < 64; i++) values[JsonWriter.Base64Digits[i]] = i;
            return values;
        }
    }

    #endregion
}
