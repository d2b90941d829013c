// Starts Tandem's side-car, and runs a game's rollback loop through it.
// docs/sdk.md is the guide, and docs/sidecar.md lists the methods. One thread at a time may use a Peer.

using System;
using System.Collections;
using System.Collections.Generic;
using System.ComponentModel;
using System.Diagnostics;
using System.Globalization;
using System.IO;
using System.Text;
using System.Threading;

namespace Tandem
{
    /// <summary>A failed call.</summary>
    public sealed class TandemException : Exception
    {
        internal TandemException(string reason, string message, Exception cause = null) : base(message, cause)
        {
            Reason = reason;
        }

        /// <summary>The side-car's data.reason, or else no_sidecar or interrupted.</summary>
        public string Reason { get; }
    }

    public sealed class StepRequest
    {
        internal StepRequest(Json request)
        {
            var inputs = new List<byte[]>();
            foreach (Json input in request["inputs"].Items) inputs.Add(input.AsBytes());
            Frame = request["frame"].AsInt();
            Inputs = inputs;
            Replay = request["replay"].AsBool();
            CatchUp = request["catch_up"].AsBool();
            Predicted = request["predicted"];
            Changes = request["changes"];
            Commands = request["commands"];
        }

        public int Frame { get; }
        /// <summary>One for each seat, and null for one that is empty or absent.</summary>
        public IReadOnlyList<byte[]> Inputs { get; }
        public bool Replay { get; }
        /// <summary>Nobody is to see or hear this frame.</summary>
        public bool CatchUp { get; }
        public Json Predicted { get; }
        public Json Changes { get; }
        /// <summary>Its Items each have a "seat" and "data".</summary>
        public Json Commands { get; }
    }

    /// <summary>
    /// A button is a byte of the input, which counts its ups and downs. A button's state is a number in the game's state.
    /// Both begin as 0. docs/inputs.md has the rules.
    /// </summary>
    public static class Button
    {
        const int Known = 128, IsHeld = 256, IsPressed = 512;

        /// <summary>Returns the button as it is after a key event or a poll.</summary>
        public static byte Set(byte button, bool down) => down == ((button & 1) != 0) ? button : (byte)((button + 1) & 255);

        /// <summary>Returns the state after an input whose byte at index is the button. Call it once in every step.</summary>
        public static ushort Update(ushort state, byte[] input, int index)
        {
            if (input == null || index >= input.Length) return 0;
            int count = ((input[index] + 1) / 2) & 127, reported = state & 127, waiting = (count - reported) & 127;
            int flags = Known | (input[index] & 1) * IsHeld;
            if ((state & Known) == 0) return (ushort)(count | flags);
            if (waiting == 0 || waiting >= 112) return (ushort)(reported | flags); // those are counts from older inputs
            return (ushort)(((reported + 1) & 127) | flags | IsHeld | IsPressed);
        }

        /// <summary>Is true in exactly one step for each press.</summary>
        public static bool Pressed(ushort state) => (state & IsPressed) != 0;

        public static bool Held(ushort state) => (state & IsHeld) != 0;
    }

    /// <summary>What Peer.Advance drives. These methods must not call the Peer.</summary>
    public abstract class Game
    {
        static readonly uint[] CrcTable = MakeCrcTable();

        /// <summary>Returns the whole state, in a new array that the Peer keeps.</summary>
        public abstract byte[] Save();

        /// <summary>Returns to a state that Save gave, here or on another machine. The array must not change.</summary>
        public abstract void Load(byte[] state);

        public abstract void Step(StepRequest request);

        /// <summary>Takes the match's result from the state, and returns to state 0.</summary>
        public abstract void Finished(int frame);

        /// <summary>Comes before a match's first Save, Load or Step.</summary>
        public virtual void Setup(ulong seed, byte[] settings) { }

        /// <summary>CRC-32. Override it if equal states may have different bytes.</summary>
        public virtual ulong Checksum(byte[] state)
        {
            if (state == null) throw new ArgumentNullException(nameof(state));
            uint crc = uint.MaxValue;
            foreach (byte b in state) crc = (crc >> 8) ^ CrcTable[(crc ^ b) & 255];
            return ~crc;
        }

        static uint[] MakeCrcTable()
        {
            var table = new uint[256];
            for (uint i = 0; i < 256; i++)
            {
                uint crc = i;
                for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ ((crc & 1) * 0xEDB88320);
                table[i] = crc;
            }
            return table;
        }
    }

    /// <summary>A running side-car.</summary>
    public sealed class Peer : IDisposable
    {
        // Time enough for the side-car to deliver the last messages and leave.
        const int ExitMilliseconds = 20000;

        // When one of these methods succeeds, the last room is over.
        static readonly HashSet<string> RoomChanges = new HashSet<string> { "host", "join", "quick_match", "replay", "leave" };

        // All that the client keeps about one room. The next room gets a new one.
        sealed class Room
        {
            public readonly SortedList<int, byte[]> Saved = new SortedList<int, byte[]>();
            // The next Advance must send these checksums and states.
            public readonly List<Params> Checksums = new List<Params>();
            public readonly List<Params> States = new List<Params>();
            public readonly Stopwatch SinceAdvance = new Stopwatch();
            public TimeSpan Next;
            // This stays true if an exception keeps the game from carrying out an answer's requests.
            public bool Unfinished;
        }

        readonly Process child;
        Room room = new Room();
        bool disposed;

        public Peer(string program, params string[] flags)
        {
            if (flags == null) throw new ArgumentNullException(nameof(flags));
            var arguments = new StringBuilder("serve --stdio");
            foreach (string flag in flags) AppendArgument(arguments, flag);
            try
            {
                // stderr is inherited, so that there is no pipe for us to drain.
                child = Process.Start(new ProcessStartInfo(program, arguments.ToString())
                {
                    UseShellExecute = false,
                    CreateNoWindow = true,
                    RedirectStandardInput = true,
                    RedirectStandardOutput = true,
                    StandardOutputEncoding = Encoding.UTF8,
                });
            }
            catch (Win32Exception e)
            {
                throw new TandemException("no_sidecar", "cannot start " + program + ": " + e.Message, e);
            }
        }

        /// <summary>Leaves the room, and waits for the side-car to exit.</summary>
        public void Dispose()
        {
            if (disposed) return;
            disposed = true;
            try
            {
                child.StandardInput.Close();
                if (!child.WaitForExit(ExitMilliseconds)) child.Kill();
            }
            catch (Exception e) when (e is IOException || e is InvalidOperationException || e is Win32Exception)
            {
                // Each of these says that it has exited already.
            }
            child.Dispose();
        }

        /// <summary>Waits for a method's result.</summary>
        public Json Call(string method, Params parameters = null)
        {
            if (disposed) throw new ObjectDisposedException(nameof(Peer));
            // One call is under way at a time, and so one id serves, and the next line is the answer.
            var request = new Params { ["jsonrpc"] = "2.0", ["id"] = 1, ["method"] = method, ["params"] = parameters ?? new Params() };
            Json answer = Json.Parse(Exchange(Json.Write(request))), error = answer["error"];
            if (!error.IsNull) throw new TandemException(error["data"]["reason"].AsString(), error["message"].AsString());
            if (RoomChanges.Contains(method)) room = new Room();
            return answer["result"];
        }

        /// <summary>
        /// Takes an input for each local seat, carries out the requests, and returns the answer.
        /// In a room without rollback, the game is null.
        /// </summary>
        public Json Advance(Game game, params byte[][] inputs)
        {
            if (room.Unfinished) throw new TandemException("interrupted", "an exception cut the last Advance short; leave the room");
            room.SinceAdvance.Restart();
            Json tick = Call("advance", new Params { ["inputs"] = inputs, ["checksums"] = room.Checksums, ["states"] = room.States });
            room.Checksums.Clear();
            room.States.Clear();
            room.Next = TimeSpan.FromTicks(tick["next_us"].AsLong() * 10);
            if (game == null) return tick;

            room.Unfinished = true;
            Json setup = tick["setup"];
            if (!setup.IsNull) game.Setup(Convert.ToUInt64(setup["seed"].AsString(), 16), setup["settings"].AsBytes());
            foreach (Json request in tick["requests"].Items) CarryOut(game, request);
            room.Unfinished = false;
            int keepFrom = tick["keep_from"].AsInt();
            while (room.Saved.Count > 0 && room.Saved.Keys[0] < keepFrom) room.Saved.RemoveAt(0);
            foreach (Json e in tick["events"].Items)
            {
                if (e["type"].AsString() != "finished") continue;
                room.Saved.Clear();
                game.Finished(e["frame"].AsInt());
            }
            return tick;
        }

        /// <summary>Sleeps until the next Advance is due.</summary>
        public void Wait()
        {
            if (disposed) throw new ObjectDisposedException(nameof(Peer));
            double left = (room.Next - room.SinceAdvance.Elapsed).TotalMilliseconds;
            if (left > 0) Thread.Sleep((int)Math.Ceiling(left));
        }

        void CarryOut(Game game, Json request)
        {
            int frame = request["frame"].AsInt();
            switch (request["do"].AsString())
            {
                case "save":
                    room.Saved[frame] = game.Save();
                    string checksum = game.Checksum(room.Saved[frame]).ToString("x", CultureInfo.InvariantCulture);
                    room.Checksums.Add(new Params { ["frame"] = frame, ["checksum"] = checksum });
                    break;
                case "load":
                    if (!request["state"].IsNull)
                    {
                        room.Saved.Clear();
                        room.Saved[frame] = request["state"].AsBytes();
                    }
                    game.Load(room.Saved[frame]);
                    break;
                case "share":
                    room.States.Add(new Params { ["frame"] = frame, ["state"] = room.Saved[frame] });
                    break;
                case "step":
                    game.Step(new StepRequest(request));
                    break;
            }
        }

        string Exchange(string request)
        {
            try
            {
                // The writer around this stream has the console's encoding.
                Stream stdin = child.StandardInput.BaseStream;
                byte[] line = Encoding.UTF8.GetBytes(request + "\n");
                stdin.Write(line, 0, line.Length);
                stdin.Flush();
                return child.StandardOutput.ReadLine() ?? throw new EndOfStreamException();
            }
            catch (IOException e)
            {
                throw new TandemException("no_sidecar", "the side-car has exited; its log is on stderr", e);
            }
        }

        // Backslashes are special only before a quote, the closing one included.
        static void AppendArgument(StringBuilder line, string argument)
        {
            int slashes = 0;
            line.Append(" \"");
            foreach (char c in argument)
            {
                if (c == '"') line.Append('\\', slashes + 1);
                slashes = c == '\\' ? slashes + 1 : 0;
                line.Append(c);
            }
            line.Append('\\', slashes).Append('"');
        }
    }

    /// <summary>
    /// A JSON object to send. A value is null, a bool, a number, a string, a byte[] (which goes as
    /// base64), a Json, a Params or a sequence of these.
    /// </summary>
    public sealed class Params : Dictionary<string, object> { }

    /// <summary>A value in an answer. A missing field is null, and null reads as false, 0 or empty.</summary>
    public sealed class Json
    {
        static readonly Json Null = new Json(null);
        static readonly CultureInfo Invariant = CultureInfo.InvariantCulture;

        // null, bool, long, double, string, List<Json> or Params whose values are Json
        readonly object value;

        Json(object value) { this.value = value; }

        public Json this[string key] => value is Params fields && fields.TryGetValue(key, out object field) ? (Json)field : Null;
        public IReadOnlyList<Json> Items => value as IReadOnlyList<Json> ?? Array.Empty<Json>();
        public IEnumerable<string> Keys => value is Params fields ? (IEnumerable<string>)fields.Keys : Array.Empty<string>();
        public bool IsNull => value == null;

        public bool AsBool() => Convert.ToBoolean(value, Invariant);
        public int AsInt() => Convert.ToInt32(value, Invariant);
        public long AsLong() => Convert.ToInt64(value, Invariant);
        public double AsDouble() => Convert.ToDouble(value, Invariant);
        public string AsString() => (string)value;
        /// <summary>Decodes base64. Null stays null.</summary>
        public byte[] AsBytes() => IsNull ? null : Convert.FromBase64String(AsString());
        public override string ToString() => Write(value);

        internal static string Write(object value)
        {
            var text = new StringBuilder();
            Write(text, value);
            return text.ToString();
        }

        static void Write(StringBuilder text, object value)
        {
            if (value == null) text.Append("null");
            else if (value is Json json) Write(text, json.value);
            else if (value is bool flag) text.Append(flag ? "true" : "false");
            else if (value is string s) WriteString(text, s);
            else if (value is byte[] bytes) text.Append('"').Append(Convert.ToBase64String(bytes)).Append('"');
            else if (value is Params fields) WriteObject(text, fields);
            else if (value is IEnumerable items) WriteArray(text, items);
            else if (value is IFormattable number) text.Append(number.ToString(value is double || value is float ? "R" : null, Invariant));
            else throw new ArgumentException("JSON cannot hold " + value, nameof(value));
        }

        static void WriteString(StringBuilder text, string s)
        {
            text.Append('"');
            foreach (char c in s)
            {
                if (c < ' ' || c == '"' || c == '\\') text.Append("\\u").Append(((int)c).ToString("x4", Invariant));
                else text.Append(c);
            }
            text.Append('"');
        }

        static void WriteObject(StringBuilder text, Params fields)
        {
            int start = text.Append('{').Length;
            foreach (KeyValuePair<string, object> field in fields)
            {
                if (text.Length > start) text.Append(',');
                WriteString(text, field.Key);
                Write(text.Append(':'), field.Value);
            }
            text.Append('}');
        }

        static void WriteArray(StringBuilder text, IEnumerable items)
        {
            int start = text.Append('[').Length;
            foreach (object item in items)
            {
                if (text.Length > start) text.Append(',');
                Write(text, item);
            }
            text.Append(']');
        }

        // The text is our own child's, so it is trusted to be well formed, with no space between tokens.
        internal static Json Parse(string text)
        {
            int at = 0;
            try
            {
                return Read(text, ref at);
            }
            catch (Exception e) when (e is IndexOutOfRangeException || e is ArgumentException || e is FormatException)
            {
                throw new TandemException("no_sidecar", "the side-car's answer was cut short", e);
            }
        }

        static Json Read(string text, ref int at)
        {
            switch (text[at])
            {
                case '"':
                    return new Json(ReadString(text, ref at));
                case '[':
                    var items = new List<Json>();
                    while (More(text, ref at, ']')) items.Add(Read(text, ref at));
                    return new Json(items);
                case '{':
                    var fields = new Params();
                    while (More(text, ref at, '}'))
                    {
                        string key = ReadString(text, ref at);
                        at++;
                        fields[key] = Read(text, ref at);
                    }
                    return new Json(fields);
                default:
                    return ReadWord(text, ref at);
            }
        }

        // Passes an opening bracket, a comma or the closing bracket, and says whether an item follows.
        static bool More(string text, ref int at, char closing)
        {
            if (text[at++] == closing) return false;
            if (text[at] != closing) return true;
            at++;
            return false;
        }

        static Json ReadWord(string text, ref int at)
        {
            int start = at;
            while (",]}".IndexOf(text[at]) < 0) at++;
            string word = text.Substring(start, at - start);
            if (word == "null") return Null;
            if (word == "true" || word == "false") return new Json(word == "true");
            if (long.TryParse(word, NumberStyles.Integer, Invariant, out long whole)) return new Json(whole);
            if (double.TryParse(word, NumberStyles.Float, Invariant, out double number)) return new Json(number);
            throw new FormatException(word + " is not JSON");
        }

        static string ReadString(string text, ref int at)
        {
            var s = new StringBuilder();
            for (at++; text[at] != '"'; at++)
            {
                if (text[at] != '\\') s.Append(text[at]);
                else if (text[++at] != 'u') s.Append("\"\\/\b\f\n\r\t"["\"\\/bfnrt".IndexOf(text[at])]);
                else
                {
                    s.Append((char)Convert.ToUInt16(text.Substring(at + 1, 4), 16));
                    at += 4;
                }
            }
            at++;
            return s.ToString();
        }
    }
}
