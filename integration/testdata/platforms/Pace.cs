// Plays alone, and prints by how many microseconds each Wait outlasts the next_us before it: Pace [--library]
using System;
using System.Diagnostics;
using Tandem;

static class Pace
{
    static void Main(string[] args)
    {
        using (Peer peer = args.Length > 0 ? Peer.OpenLibrary() : new Peer("peer"))
        {
            peer.Call("host", new Params { ["game"] = "pace/1", ["players"] = 1, ["rollback"] = false });
            var late = new long[120];
            for (int i = 0; i < late.Length; i++)
            {
                Json tick = peer.Advance(null);
                Stopwatch since = Stopwatch.StartNew();
                peer.Wait();
                late[i] = since.Elapsed.Ticks / 10 - tick["next_us"].AsInt();
            }
            Console.WriteLine("late " + string.Join(" ", late));
        }
    }
}
