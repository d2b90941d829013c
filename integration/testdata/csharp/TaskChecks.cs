using System;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Tandem;
using static Checks;

static class TaskChecks
{
    // Like an engine's, it runs what is posted only when the main thread says so.
    sealed class MainThread : SynchronizationContext
    {
        public readonly System.Collections.Concurrent.BlockingCollection<Action> Posted = new System.Collections.Concurrent.BlockingCollection<Action>();

        public override void Post(SendOrPostCallback callback, object state) => Posted.Add(() => callback(state));
    }

    public static void Run()
    {
        using (Peer peer = Open(), other = Open())
        {
            Cancel(peer);
            var main = new MainThread();
            SynchronizationContext.SetSynchronizationContext(main);
            Lobby(peer, other);
            QuickMatch(peer, other);
            That(main.Posted.Count == 0, "a main thread that waits for a task is not needed by it");
            Task<int> resumed = ThreadAfterAwait(peer);
            Until("the await resumes", () => main.Posted.Take()(), () => resumed.IsCompleted);
            That(resumed.Result == Thread.CurrentThread.ManagedThreadId, "it does on the main thread");
            Rejoin(peer, other);

            Task<RoomEntry> cutShort = peer.QuickMatchAsync(new Member("lonely/1"), new Rules(2));
            peer.Dispose();
            Fails("cancelled", () => Result(cutShort));
            Throws<ObjectDisposedException>(() => peer.Frame());
            Throws<ObjectDisposedException>(() => Result(peer.LeaveAsync()));
        }
    }

    static async Task<int> ThreadAfterAwait(Peer peer)
    {
        await peer.ListRoomsAsync(new RoomQuery("chain/1"));
        return Thread.CurrentThread.ManagedThreadId;
    }

    static void Cancel(Peer peer)
    {
        var member = new Member("chain/1");
        using (var source = new CancellationTokenSource())
        {
            Task<RoomEntry> joining = peer.JoinAsync(member, "K7QX-M2PA-9TRD-4HWN-C8YE@" + SilentNode, source.Token);
            That(!peer.Call("hello")["features"].IsNull && !joining.IsCompleted && !peer.InRoom, "other calls overtake a join");
            Fails("out_of_order", () => peer.Frame());
            source.Cancel();
            That(Throws<OperationCanceledException>(() => Result(joining)).CancellationToken == source.Token && joining.IsCanceled, "it ends as cancelled");
            Throws<OperationCanceledException>(() => Result(peer.HostAsync(member, new Rules(2), source.Token)));
        }
        Fails("bad_code", () => Result(peer.JoinAsync(member, "none")));
        Fails("invalid_params", () => Result(peer.HostAsync(member, new Rules(99))));
        Fails("line_too_long", () => Result(peer.HostAsync(member, new Rules(2) { Settings = new byte[3 << 20] })));
        Fails("line_too_long", () => peer.SendCommand(new byte[3 << 20]));
        That(!peer.InRoom, "none of those has entered a room");
    }

    static void Lobby(Peer host, Peer guest)
    {
        TimeSpan second = TimeSpan.FromSeconds(1), minute = TimeSpan.FromMinutes(1);
        var rules = new Rules(3)
        {
            MinPlayers = 2, Headless = 1, EntityMemoryMiB = 16, Start = StartMode.Ready, LoadTimeout = minute, Settings = new byte[] { 1 },
            TickRate = 120, Window = 4, MinInputDelay = 1, MaxInputDelay = 5, Repair = false, SaveConfirmedOnly = true, Topology = Topology.Host,
            OnSilence = Silence.Wait, AbsentAfter = minute, Timeout = minute, Public = true, Title = "den", Tags = new[] { "eu" }, Vet = true,
        };
        var member = new Member("chain/1") { Password = "pw", Merge = LateInput.Or, RunAhead = 1, LookBack = second, Record = "den.replay", DesyncReports = "." };
        RoomEntry room = Result(host.HostAsync(member, rules));
        Chain a = new Chain(), b = new Chain();
        Action frame = () =>
        {
            host.Wait();
            a.Play(host);
            if (guest.InRoom) b.Play(guest);
        };
        PublicRoom listed = null;
        Until("the room is listed", frame, () =>
        {
            Task<RoomPage> listing = host.ListRoomsAsync(new RoomQuery("chain/1") { Tags = new[] { "eu" }, Limit = 5 });
            Until("the list comes during play", frame, () => listing.IsCompleted);
            listed = Result(listing).Rooms.SingleOrDefault();
            return listed != null;
        });
        That(listed.Code == room.Code && listed.Title == "den" && listed.Seats == 3 && listed.HasPassword && listed.Tags.Single() == "eu", "it is as it was opened");

        Task<RoomEntry> joining = guest.JoinAsync(new Member("chain/1") { Password = "pw" }, listed.Code);
        Until("the guest knocks", frame, () => a.Saw(RoomEventType.Knocked));
        RoomEvent knock = a.Events.Find(e => e.Type == RoomEventType.Knocked);
        That(knock.Identity.Length == 32 && knock.Reason == "player", "it shows its key");
        host.Admit(knock.Joiner);
        Until("it is let in", frame, () => joining.IsCompleted);
        host.SetSettings(new byte[] { 2 });
        guest.SetPlayer(new LocalPlayer { Name = "second" });
        Until("the lobby shows both", frame, () => guest.GetLobby().Settings[0] == 2 && host.GetLobby().Players.Any(p => p.Name == "second" && p.Seat == 1));
        That(host.GetLobby().Phase == RoomPhase.Lobby && host.GetLobby().Seed == null, "nothing has begun");
        host.SetReady();
        guest.SetReady();
        Until("both must load", frame, () => a.Saw(RoomEventType.Loading) && b.Saw(RoomEventType.Loading));
        host.Loaded();
        guest.Loaded();
        Until("they play", frame, () => a.Tick.Confirmed > 60);
        That(host.Call("stats")["topology"].AsString() == "host" && a.Tick.Next <= TimeSpan.FromMilliseconds(12), "the rules hold");

        Task.WaitAll(host.LeaveAsync(), guest.LeaveAsync());
        Result(host.ReplayAsync(member, "den.replay"));
        var replayed = new Chain();
        Until("the recording plays", host.Wait, () =>
        {
            Tick tick = host.Frame(replayed);
            if (tick.Events.Any(e => e.Type == RoomEventType.Loading)) host.Loaded();
            return tick.Status == RoomStatus.Ended;
        });
        That(replayed.Steps > 0 && !host.InRoom, "it has ended");
    }

    static void QuickMatch(Peer first, Peer second)
    {
        var member = new Member("quick/1");
        Task<RoomEntry> a = first.QuickMatchAsync(member, new Rules(2), confirm: true), b = second.QuickMatchAsync(member, new Rules(2));
        Until("there is an offer", () => Thread.Sleep(5), () => first.GetOffer() != null);
        first.AnswerOffer(first.GetOffer().Number, true);
        That(Result(a).Seats[0] != Result(b).Seats[0] && first.InRoom, "they have a seat each");

        // The answer to leave may come after that of host, and must not take the new room with it.
        first.World.Send(new ArraySegment<byte>(new byte[1]));
        Task leaving = first.LeaveAsync();
        Result(first.HostAsync(member, new Rules(1)));
        Until("the first room is left", () => second.Frame(new Chain(), new byte[0]), () => leaving.Wait(5));
        Result(second.LeaveAsync());
        That(first.InRoom && !second.InRoom, "the later call counts");
        Result(first.LeaveAsync());
    }

    static void Rejoin(Peer host, Peer guest)
    {
        var member = new Member("chain/1");
        string code = Result(host.HostAsync(member, new Rules(2) { MinPlayers = 1, Timeout = TimeSpan.FromSeconds(1.5) })).Code;
        Chain a = new Chain(), b = new Chain();
        bool asleep = false;
        Action frame = () =>
        {
            host.Wait();
            a.Play(host);
            if (guest.InRoom && !asleep) b.Play(guest);
        };
        Task<RoomEntry> entering = guest.JoinAsync(member, code);
        Until("the guest plays", frame, () => b.Steps > 10 && b.Tick.Status == RoomStatus.Playing);
        guest.Suspend();
        asleep = true;
        Until("it is timed out", frame, () => a.Saw(RoomEventType.Left));
        entering = guest.WakeAsync();
        asleep = false;
        b = new Chain();
        Until("it plays again", frame, () => entering.IsFaulted || (b.Steps > 10 && b.Tick.Status == RoomStatus.Playing));
        That(Result(entering).Rejoined, "it has joined anew");
        Task.WaitAll(host.LeaveAsync(), guest.LeaveAsync());
    }
}
