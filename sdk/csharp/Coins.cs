// The game of docs/sdk.md: mcs Coins.cs Tandem.cs && mono Coins.exe [--library] host|CODE [side-car flags]
// With --library, Tandem runs in this process, from a libtandem beside Coins.exe. Without, the side-car must be on the PATH.

// An engine compiles every file of the folder, and has no use for this one.
#if !UNITY_5_3_OR_NEWER && !GODOT

using System;
using System.Linq;
using System.Threading.Tasks;
using Tandem;

sealed class Coins : IGame
{
    const int Coin = 0, At = 1, Score = 3; // offsets in the state
    const int Cells = 5;

    readonly byte[] bytes = new byte[5];
    int replayed;
    bool over;

    public void Setup(ulong seed, byte[] settings)
    {
        Console.WriteLine($"seed {seed:x16}");
        bytes[Coin] = (byte)(seed % 256);
    }

    public ArraySegment<byte> Save() => new ArraySegment<byte>(bytes);

    public void Load(ArraySegment<byte> state) => Array.Copy(state.Array, state.Offset, bytes, 0, Math.Min(state.Count, bytes.Length));

    public void Step(StepRequest request)
    {
        if (request.Replay) replayed++;
        for (int seat = 0; seat < 2; seat++)
        {
            byte[] pad = request.Inputs[seat];
            if (pad == null || pad.Length == 0) continue;
            bytes[At + seat] = (byte)((bytes[At + seat] + pad[0]) % Cells);
            if (bytes[At + seat] == bytes[Coin] % Cells)
            {
                bytes[Score + seat]++;
                bytes[Coin] = (byte)(bytes[Coin] * 13 + 7);
            }
        }
    }

    public void Finished(int frame)
    {
        Console.WriteLine($"finished {frame} {Crc32.Of(Save()):x8} {bytes[Score]} {bytes[Score + 1]}");
        Array.Clear(bytes, 0, bytes.Length);
        over = true;
    }

    static async Task<bool> Play(Peer peer, string code)
    {
        var member = new Member("coins/1");
        if (code == "host")
        {
            RoomEntry room = await peer.HostAsync(member, new Rules(players: 2) { MinPlayers = 1, InputDelay = 1 });
            Console.WriteLine("code " + room.Code);
        }
        else
        {
            await peer.JoinAsync(member, code);
        }

        var game = new Coins();
        var random = new Random();
        var pad = new byte[1];
        bool mustFinish = code != "host";
        while (!game.over)
        {
            peer.Wait();
            pad[0] = (byte)random.Next(3);
            Tick tick = peer.Frame(game, pad);
            foreach (RoomEvent e in tick.Events) Console.WriteLine("event " + e.Name);
            if (tick.Status == RoomStatus.Ended) return false;
            if (mustFinish && tick.Status == RoomStatus.Playing)
            {
                peer.Finish(tick.Frame + 180);
                mustFinish = false;
            }
        }
        Console.WriteLine($"replayed {game.replayed}");
        return true;
    }

    static int Main(string[] args)
    {
        bool library = args.FirstOrDefault() == "--library";
        if (library) args = args.Skip(1).ToArray();
        if (args.Length == 0)
        {
            Console.Error.WriteLine("usage: Coins.exe [--library] host|CODE [side-car flags]");
            return 1;
        }
        string[] flags = args.Skip(1).ToArray();
        try
        {
            using (Peer peer = library ? Peer.OpenLibrary(flags) : new Peer("peer", flags))
            {
                return Play(peer, args[0]).GetAwaiter().GetResult() ? 0 : 1;
            }
        }
        catch (TandemException e)
        {
            Console.Error.WriteLine($"error {e.Reason}: {e.Message}");
            return 1;
        }
    }
}

#endif
