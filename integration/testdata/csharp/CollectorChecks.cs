using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Tandem;
using static Checks;

static class CollectorChecks
{
    // The runtime stops each thread with a signal: those that are in Go, those that once were, and those that never are.
    public static void Play()
    {
        var stop = new CancellationTokenSource();
        var others = new List<Task>();
        Action<Action> repeat = action => others.Add(Task.Factory.StartNew(() =>
        {
            while (!stop.IsCancellationRequested) action();
        }, TaskCreationOptions.LongRunning));
        int collections = 0;
        repeat(() =>
        {
            GC.Collect();
            Interlocked.Increment(ref collections);
            Thread.Yield(); // without this, a busy machine starves the game for many seconds
        });
        repeat(() => GC.KeepAlive(Enumerable.Range(0, 1000).Select(i => new int[i % 9]).Sum(array => array.Length)));

        // The library is loaded only now, in the midst of that.
        using (Peer host = Open(), guest = Open(), caller = Open())
        {
            var rules = new Rules(2) { InputDelay = 0, Timeout = TimeSpan.FromMinutes(1) };
            Task<RoomEntry> joining = guest.JoinAsync(new Member("chain/1"), Result(host.HostAsync(new Member("chain/1"), rules)).Code);
            Chain a = new Chain(), b = new Chain();
            Action frame = () =>
            {
                Task guests = Task.Run(() => b.Play(guest));
                a.Play(host);
                guests.Wait();
            };
            try
            {
                Result(joining);
                repeat(() =>
                {
                    var brief = new Thread(() =>
                    {
                        CatchFaults(null, 0);
                        caller.Call("hello");
                        CatchFaults(null, 0);
                    });
                    brief.Start();
                    brief.Join();
                });
                int before = Volatile.Read(ref collections);
                Until("they play through many collections", frame, () => a.Steps - a.Replayed > 120 && Volatile.Read(ref collections) > before + 100);
            }
            finally
            {
                stop.Cancel();
                Task.WaitAll(others.ToArray());
                Console.WriteLine($"stepped {a.Steps - a.Replayed} frames in {collections} collections");
            }
            host.Finish(a.Tick.Frame + 10);
            Until("both finish", frame, () => a.Final != null && b.Final != null);
            That(a.Final == b.Final && a.Replayed + b.Replayed > 0, "they have rolled back, and agree");
        }
    }

    // Go has one spare record for a thread that it has not met, and whoever takes it makes the next. Each of these threads keeps its own.
    public static void NewThreads()
    {
        var done = new ManualResetEventSlim();
        Action<Peer> bringThreads = peer =>
        {
            for (int i = 0; i < 150; i++)
            {
                var called = new SemaphoreSlim(0);
                new Thread(() =>
                {
                    peer.Call("hello");
                    called.Release();
                    done.Wait();
                }, 256 << 10).Start();
                called.Wait();
            }
        };
        using (Peer a = Open(), b = Open(), c = Open(), d = Open())
        {
            Task all = Task.WhenAll(new[] { a, b, c, d }.Select(peer => Task.Factory.StartNew(() => bringThreads(peer), TaskCreationOptions.LongRunning)));
            Until("every thread has called", GC.Collect, () => all.Wait(1));
            done.Set();
        }
    }

    // These exceptions begin as signals too.
    static void CatchFaults(byte[] none, int zero)
    {
        Throws<NullReferenceException>(() => Console.WriteLine(none.Length));
        Throws<DivideByZeroException>(() => Console.WriteLine(7 / zero));
    }
}
