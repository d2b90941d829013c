using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Tandem;
using static Checks;

// A game whose state is a hash of every input, and whose saves and inputs vary in length.
sealed class Chain : IGame
{
    public readonly List<RoomEvent> Events = new List<RoomEvent>();
    public readonly HashSet<string> Facts = new HashSet<string>();
    public int Replayed, Guessed, Steps;
    public uint? Final;
    public Tick Tick;

    readonly byte[] saved = new byte[16];
    readonly byte[][] pads = { new byte[1], new byte[2], new byte[3] };
    readonly Random random = new Random();
    uint hash;

    public void Play(Peer peer)
    {
        byte[] pad = pads[random.Next(pads.Length)];
        pad[0] = (byte)random.Next(256);
        Tick = peer.Frame(this, pad);
        foreach (RoomEvent e in Tick.Events)
        {
            That(e.Type != RoomEventType.Desync && e.Type != RoomEventType.Other && e.Type != RoomEventType.Dismissed, "no event is " + e.Name);
            Events.Add(e);
        }
    }

    public bool Saw(RoomEventType type) => Events.Exists(e => e.Type == type);

    public void Setup(ulong seed, byte[] settings) => Facts.Add("settings " + BitConverter.ToString(settings));

    public ArraySegment<byte> Save()
    {
        for (int i = 0; i < 4; i++) saved[2 + i] = (byte)(hash >> (8 * i));
        return new ArraySegment<byte>(saved, 2, 4 + (int)(hash % 3));
    }

    public void Load(ArraySegment<byte> state)
    {
        hash = BitConverter.ToUInt32(state.Array, state.Offset);
        That(state.Count == 4 + hash % 3, "a state keeps its length");
    }

    public void Step(StepRequest step)
    {
        Steps++;
        if (step.Replay) Replayed++;
        if (step.IsPredicted(0) || step.IsPredicted(1)) Guessed++;
        foreach (byte[] input in step.Inputs)
        {
            foreach (byte b in input ?? Array.Empty<byte>()) hash = hash * 31 + b + 1;
        }
        foreach (SeatChange c in step.SeatChanges) Facts.Add($"{c.Type} {c.Seat} {c.Name} {BitConverter.ToString(c.Data)} {step.Changes.Items.Last()["type"].AsString()}");
        foreach (SeatCommand c in step.SeatCommands) Facts.Add($"command {c.Seat} {BitConverter.ToString(c.Data)}");
    }

    public void Finished(int frame)
    {
        Final = hash;
        hash = 0;
    }
}

static class RollbackChecks
{
    public static void Run()
    {
        using (Peer host = Open(), guest = Open())
        {
            Chain a = new Chain(), b = new Chain();
            var rules = new Rules(2) { MinPlayers = 1, InputDelay = 0, Settings = new byte[] { 7, 255 }, Timeout = TimeSpan.FromSeconds(30) };
            string code = Result(host.HostAsync(new Member("chain/1") { LookBack = TimeSpan.FromSeconds(5) }, rules)).Code;
            Action frame = () =>
            {
                host.Wait();
                a.Play(host);
                if (guest.InRoom) b.Play(guest);
            };
            Until("the host plays alone", frame, () => a.Steps > 10);
            Task<RoomEntry> joining = guest.JoinAsync(new Member("chain/1") { Players = { new LocalPlayer { Name = "é\"😀\n", Data = new byte[] { 1 } } } }, code);
            Until("the guest plays", frame, () => b.Replayed > 0 && b.Tick.Status == RoomStatus.Playing);
            That(Result(joining).Seats.Single() == 1 && b.Tick.Seats.Single() == 1, "the guest has seat 1");
            That(a.Events.Exists(e => e.Type == RoomEventType.Joined && e.Seat == 1 && e.Peer == Result(joining).Peer && e.Frame == -1 && e.Text == ""), "an event says so");
            guest.SendCommand(new byte[] { 4, 2 });
            Until("the command is stepped", frame, () => a.Facts.Contains("command 1 04-02"));
            That(a.Facts.Contains("Joined 1 é\"😀\n 01 joined") && b.Facts.Contains("settings 07-FF"), "all is among " + string.Join("|", a.Facts.Concat(b.Facts)));

            SettlesWithoutAllocating(frame, () => a.Replayed + b.Replayed);
            That(a.Guessed > 0 && a.Guessed < a.Steps, "some inputs were guesses");

            var past = new Chain();
            host.LookBack(TimeSpan.FromMilliseconds(200));
            Until("the look-back ends", frame, () => host.LookBackFrame(past).Status == RoomStatus.Ended);
            That(past.Steps > 0 && host.InRoom, "it was played beside the room");

            // The saved states must outlast a short suspension, or the next rollback would fail.
            guest.Suspend();
            That(!Result(guest.WakeAsync()).Rejoined, "the guest is in the same room");
            guest.NetworkChanged();
            host.Finish(a.Tick.Frame + 20);
            Until("both finish", frame, () => a.Final != null && b.Final != null);
            That(a.Final == b.Final, "they agree");
        }
    }
}
