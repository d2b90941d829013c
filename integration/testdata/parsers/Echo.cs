// Reads lines of JSON as Tandem.cs does, and writes what it has understood of each. See parsers_test.go.
using System;
using System.IO;
using System.Text;
using Tandem;

static class Echo
{
    static void Main()
    {
        var utf8 = new UTF8Encoding(false);
        var input = new StreamReader(Console.OpenStandardInput(), utf8);
        var output = new StreamWriter(Console.OpenStandardOutput(), utf8) { AutoFlush = true };
        var document = new JsonDocument();
        for (string line = input.ReadLine(); line != null; line = input.ReadLine())
        {
            document.Clear();
            document.Bytes.Append(new ArraySegment<byte>(utf8.GetBytes(line)));
            JsonValue root = document.Parse();
            Json last = Json.From(root)["pair"].Items[1];
            JsonValue inPlace = root;
            foreach (JsonValue item in root["pair"]) inPlace = item;
            // Params and the typed calls write a number in different ways, so it passes through both.
            double number = Json.From(new[] { last["number"].AsDouble() }).Items[0].AsDouble();
            ByteBuffer text = new JsonWriter().OpenObject()
                .Key("text").Value(last["text"].AsString()).Key("data").Value(inPlace["data"].AsBytes()).Key("number").Real(number)
                .CloseObject().Bytes;
            output.WriteLine(utf8.GetString(text.Data, 0, text.Length));
        }
    }
}
