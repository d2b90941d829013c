// A game that sdk_rooms_test.go drives. That file describes the commands.

using System;
using System.Linq;
using Tandem;

sealed class Scripted : Game
{
    bool throws;

    public override byte[] Save() => throws ? throw new OperationCanceledException() : new byte[] { 1 };
    public override void Load(byte[] state) { }
    public override void Step(StepRequest request) { }
    public override void Finished(int frame) { }

    static string Obey(Peer peer, string[] words)
    {
        if (words[0] == "advance" || words[0] == "throw")
        {
            byte[][] inputs = Enumerable.Repeat(new byte[0], int.Parse(words[1])).ToArray();
            Json tick = peer.Advance(new Scripted { throws = words[0] == "throw" }, inputs);
            return "ok " + tick["status"].AsString() + string.Concat(tick["requests"].Items.Select(r => " " + r["do"].AsString()));
        }
        var parameters = new Params();
        for (int i = 1; i < words.Length; i += 2)
        {
            string value = words[i + 1];
            parameters[words[i]] = value.All(char.IsDigit) ? (object)int.Parse(value) : value;
        }
        peer.Call(words[0], parameters);
        return "ok";
    }

    static void Main(string[] flags)
    {
        using (var peer = flags[0] == "--library" ? Peer.OpenLibrary(flags.Skip(1).ToArray()) : new Peer("peer", flags))
        {
            for (string line = Console.ReadLine(); line != null; line = Console.ReadLine())
            {
                try
                {
                    Console.WriteLine(Obey(peer, line.Split(' ')));
                }
                catch (TandemException e)
                {
                    Console.WriteLine("error " + e.Reason);
                }
                catch (OperationCanceledException)
                {
                    Console.WriteLine("thrown");
                }
            }
        }
    }
}
