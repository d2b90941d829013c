using System;
using System.Threading.Tasks;
using Tandem;

// A tug of war. Seat 0 pulls the rope to the left, and seat 1 to the right.
sealed class Tug : IGame
{
    int rope;
    bool over;

    public void Setup(ulong seed, byte[] settings) { }

    public ArraySegment<byte> Save() => new ArraySegment<byte>(BitConverter.GetBytes(rope));

    public void Load(ArraySegment<byte> state)
    {
        if (state.Count == sizeof(int)) rope = BitConverter.ToInt32(state.Array, state.Offset);
    }

    public void Step(StepRequest step)
    {
        for (int seat = 0; seat < step.Inputs.Count; seat++)
            if (step.Inputs[seat]?.Length > 0) rope += step.Inputs[seat][0] * (2 * seat - 1);
    }

    public void Finished(int frame)
    {
        Console.WriteLine($"After {frame} frames the rope is at {rope}.");
        over = true;
    }

    static async Task Play(Peer peer, string[] args)
    {
        var member = new Member("tug/1");
        RoomEntry room = await (args.Length > 0 ? peer.JoinAsync(member, args[0]) : peer.HostAsync(member, new Rules(players: 2)));
        Console.WriteLine("Code: " + room.Code);

        var game = new Tug();
        var random = new Random();
        while (peer.InRoom && !game.over)
        {
            peer.Wait(); // an engine calls Frame once a frame, and never Wait
            Tick tick = peer.Frame(game, new[] { (byte)random.Next(4) });
            foreach (RoomEvent e in tick.Events)
                if (e.Type == RoomEventType.Started) peer.Finish(180);
        }
    }

    static void Main(string[] args)
    {
        using (Peer peer = Peer.OpenLibrary()) Play(peer, args).GetAwaiter().GetResult();
    }
}
