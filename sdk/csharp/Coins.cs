// The game of docs/sdk.md: mcs Coins.cs Tandem.cs && mono Coins.exe host|CODE [side-car flags]

using System;
using System.Linq;
using Tandem;

sealed class Coins : Game
{
    const int Coin = 0, At = 1, Score = 3; // offsets in the state
    const int Cells = 5;

    readonly byte[] bytes = new byte[5];
    int replayed;
    bool over;

    public override void Setup(ulong seed, byte[] settings)
    {
        Console.WriteLine($"seed {seed:x16}");
        bytes[Coin] = (byte)(seed % 256);
    }

    public override byte[] Save() => (byte[])bytes.Clone();

    public override void Load(byte[] state) => state.CopyTo(bytes, 0);

    public override void Step(StepRequest request)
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

    public override void Finished(int frame)
    {
        Console.WriteLine($"finished {frame} {Checksum(bytes):x8} {bytes[Score]} {bytes[Score + 1]}");
        Array.Clear(bytes, 0, bytes.Length);
        over = true;
    }

    static bool Play(Peer peer, string code)
    {
        if (code == "host")
        {
            Json room = peer.Call("host", new Params { ["game"] = "coins/1", ["players"] = 2, ["min_players"] = 1, ["input_delay"] = 1 });
            Console.WriteLine("code " + room["code"].AsString());
        }
        else
        {
            peer.Call("join", new Params { ["game"] = "coins/1", ["code"] = code });
        }

        var game = new Coins();
        var random = new Random();
        bool mustFinish = code != "host";
        while (!game.over)
        {
            peer.Wait();
            Json tick = peer.Advance(game, new[] { (byte)random.Next(3) });
            foreach (Json e in tick["events"].Items) Console.WriteLine("event " + e["type"].AsString());
            string status = tick["status"].AsString();
            if (status == "ended") return false;
            if (mustFinish && status == "playing")
            {
                peer.Call("finish", new Params { ["frame"] = tick["frame"].AsInt() + 180 });
                mustFinish = false;
            }
        }
        Console.WriteLine($"replayed {game.replayed}");
        return true;
    }

    static int Main(string[] args)
    {
        if (args.Length == 0)
        {
            Console.Error.WriteLine("usage: Coins.exe host|CODE [side-car flags]");
            return 1;
        }
        try
        {
            using (var peer = new Peer("peer", args.Skip(1).ToArray())) return Play(peer, args[0]) ? 0 : 1;
        }
        catch (TandemException e)
        {
            Console.Error.WriteLine($"error {e.Reason}: {e.Message}");
            return 1;
        }
    }
}
