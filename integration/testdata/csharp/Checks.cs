// Checks.exe [--library] CHECK SILENT_NODE FLAGS... runs one check for sdk_csharp_test.go.

using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Threading.Tasks;
using Tandem;

static class Checks
{
    public static bool InProcess;
    public static string SilentNode;
    static string[] flags;

    public static Peer Open(params string[] more) => InProcess ? Peer.OpenLibrary(flags.Concat(more).ToArray()) : new Peer("peer", flags.Concat(more).ToArray());

    public static void That(bool holds, string claim)
    {
        if (!holds) throw new Exception("it is not so that " + claim);
    }

    public static T Result<T>(Task<T> task) => task.GetAwaiter().GetResult();

    public static T Throws<T>(Action action) where T : Exception
    {
        try
        {
            action();
        }
        catch (T e)
        {
            return e;
        }
        throw new Exception("there was no " + typeof(T));
    }

    public static void Fails(string reason, Action action)
    {
        TandemException e = Throws<TandemException>(action);
        That(e.Reason == reason, $"{e.Reason} ({e.Message}) is {reason}");
    }

    public static void Until(string goal, Action frame, Func<bool> reached)
    {
        for (var clock = Stopwatch.StartNew(); !reached(); frame()) That(clock.Elapsed.TotalSeconds < 30, goal);
    }

    // Buffers grow whenever a frame is larger than any before, so this waits for a run of frames in which none does.
    public static void SettlesWithoutAllocating(Action frame, Func<int> work)
    {
        long before = GC.GetAllocatedBytesForCurrentThread();
        GC.KeepAlive(new byte[1]);
        That(GC.GetAllocatedBytesForCurrentThread() > before, "the runtime counts one small allocation");
        int run = 0, workAtStart = work();
        Action measured = () =>
        {
            before = GC.GetAllocatedBytesForCurrentThread();
            frame();
            run = GC.GetAllocatedBytesForCurrentThread() == before ? run + 1 : 0;
            if (run == 0) workAtStart = work();
        };
        Until("60 busy frames in a row allocate nothing", measured, () => run >= 60 && work() - workAtStart >= 30);
    }

    static void Main(string[] args)
    {
        InProcess = args[0] == "--library";
        if (InProcess) args = args.Skip(1).ToArray();
        SilentNode = args[1];
        flags = args.Skip(2).ToArray();
        new Dictionary<string, Action>
        {
            ["rollback"] = RollbackChecks.Run,
            ["collector"] = CollectorChecks.Play,
            ["new-threads"] = CollectorChecks.NewThreads,
            ["entities"] = EntityChecks.Run,
            ["tasks"] = TaskChecks.Run,
            ["without-tandem"] = LoneChecks.WithoutTandem,
            ["handles"] = LoneChecks.Handles,
        }[args[0]]();
        Console.WriteLine("passed " + args[0]);
    }
}
