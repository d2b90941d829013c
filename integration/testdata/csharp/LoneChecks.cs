using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading;
using Tandem;
using static Checks;

static class LoneChecks
{
    public static void WithoutTandem()
    {
        Fails("no_library", () => Peer.OpenLibrary());
        Fails("no_sidecar", () => new Peer("no-such-program"));
        using (var wrong = new Peer("echo")) Fails("no_sidecar", () => Result(wrong.ListRoomsAsync(new RoomQuery("g"))));

        var random = new Random(1);
        for (int i = 0; i < 50000; i++)
        {
            double value = (i % 2 * 2 - 1) * (i < 20 ? Math.Pow(10, i - 5) : Math.Pow(10, random.NextDouble() * 20 - 5));
            string written = Text(new JsonWriter().Real(value)), usual = value.ToString("G17", CultureInfo.InvariantCulture);
            That(double.Parse(written, CultureInfo.InvariantCulture) == value, $"{written} is {usual}");
            That(Parse(usual).AsDouble() == value, usual + " is read exactly");
        }
        foreach (double value in new[] { 1e-300, -3e-20, 7e40, 1e300 })
        {
            That(Math.Abs(Parse(Text(new JsonWriter().Real(value))).AsDouble() / value - 1) < 1e-13, value + " is nearly kept");
        }
        That(Text(new JsonWriter().Whole(long.MinValue)) == "-9223372036854775808", "the least number is written");
        for (int length = 0; length < 9; length++)
        {
            var bytes = new byte[length];
            random.NextBytes(bytes);
            string written = Text(new JsonWriter().Value(bytes));
            That(written == '"' + Convert.ToBase64String(bytes) + '"' && Parse(written).AsBytes().SequenceEqual(bytes), written + " is base64");
        }
        const string Whole = "{\"a\":[1,-2.5,true,null,{}],\"é\":\"😀\\u0022\"}";
        That(Json.From(Parse(Whole)).ToString() == Whole, "JSON comes back as it was");
        for (int length = 1; length < Whole.Length; length++) Fails("no_sidecar", () => Parse(Whole.Substring(0, length)));

        foreach (RoomEventType type in Enum.GetValues(typeof(RoomEventType)))
        {
            That(new RoomEvent(Regex.Replace(type.ToString(), "(?<=.)[A-Z]", "_$0").ToLowerInvariant()).Type == type, type + " has its word");
        }
    }

    public static void Handles()
    {
        Fails("bad_settings", () => Open("--no-such-flag"));
        using (Peer peer = Open("--log-level", "info"), guest = Open())
        {
            var threads = new List<int>();
            peer.Log = line => threads.Add(line.Contains("msg=") ? Thread.CurrentThread.ManagedThreadId : -1);
            Result(guest.JoinAsync(new Member("chain/1"), Result(peer.HostAsync(new Member("chain/1"), new Rules(3))).Code));
            Until("a line is logged", peer.Wait, () => peer.Frame(new Chain(), new byte[0]) != null && threads.Count > 0);
            That(threads.All(id => id == Thread.CurrentThread.ManagedThreadId), "the log comes on the game's thread");
            Fails("invalid_params", () => peer.Frame(new Chain(), new byte[257]));
            Fails("invalid_params", () => peer.Frame(new Chain(), (byte[])null));
        }

        // Only 256 can be open at once, so those that are never disposed must be closed by the collector.
        for (int i = 0; i < 600; i++)
        {
            Open();
            if (i % 100 != 99) continue;
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    static string Text(JsonWriter json) => Encoding.UTF8.GetString(json.Bytes.Data, 0, json.Bytes.Length);

    static JsonValue Parse(string text)
    {
        var document = new JsonDocument();
        document.Bytes.Append(new ArraySegment<byte>(Encoding.UTF8.GetBytes(text)));
        return document.Parse();
    }
}
