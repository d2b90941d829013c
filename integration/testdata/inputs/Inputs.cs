using System;
using System.Text;
using Tandem;

sealed class Inputs : Game
{
    bool done;

    public override byte[] Save() => new byte[0];
    public override void Load(byte[] state) { }
    public override void Finished(int frame) { }

    public override void Step(StepRequest step)
    {
        if (step.CatchUp) Console.WriteLine($"catch_up {step.Frame}");
        foreach (Json command in step.Commands.Items)
        {
            Console.WriteLine($"command {command["seat"].AsInt()} {Encoding.UTF8.GetString(command["data"].AsBytes())}");
            done = true;
        }
    }

    static void Main()
    {
        byte button = 0;
        ushort state = 0;
        for (int i = 0; i < 1000; i++)
        {
            button = Button.Set(button, i * i / 7 % 3 == 0);
            if (i % 9 >= 6) continue;
            state = Button.Update(state, i % 97 == 0 ? null : new byte[] { 9, (byte)(button - (i % 31 == 0 ? 6 : 0)) }, 1);
            Console.WriteLine($"{state} {(Button.Pressed(state) ? 1 : 0)} {(Button.Held(state) ? 1 : 0)}");
        }

        using (var peer = new Peer("peer", "--listen", "127.0.0.1:0"))
        {
            var game = new Inputs();
            peer.Call("host", new Params { ["game"] = "inputs/1", ["players"] = 1, ["record"] = "csharp.replay" });
            for (bool sent = false; !game.done; peer.Wait())
            {
                if (peer.Advance(game, new byte[0])["status"].AsString() != "playing" || sent) continue;
                peer.Call("send_command", new Params { ["data"] = Encoding.UTF8.GetBytes("buy") });
                sent = true;
            }
            peer.Call("leave", new Params());
            peer.Call("replay", new Params { ["game"] = "inputs/1", ["file"] = "csharp.replay" });
            peer.Call("seek", new Params { ["frame"] = 1 });
            while (peer.Advance(game)["frame"].AsInt() < 1) { }
        }
    }
}
