using System;
using System.Linq;
using Tandem;
using static Checks;

static class EntityChecks
{
    struct Body : IReplicated
    {
        public float X, Y;

        public void Describe(Fields f) => f.Vec2("at", ref X, ref Y, -10000, 10000, 0.25, FieldTags.Smooth | FieldTags.Position);
    }

    struct Everything : IReplicated
    {
        public bool On;
        public int Small, Points;
        public long Large;
        public float Edge, X, Y, Z, Qx, Qy, Qz, Qw;
        public double Fine;
        public string Name;
        public byte[] Blob;
        public EntityId Target;
        public Body[] Trail;

        public void Describe(Fields f)
        {
            f.Bool("on", ref On);
            f.Int("small", ref Small, -5, 5);
            f.Long("large", ref Large);
            f.Float("edge", ref Edge, -0.1, 0.1, 0.001);
            f.Double("fine", ref Fine, 0, 1, 1e-9);
            f.Vec3("größe", ref X, ref Y, ref Z, -8, 8, 0.5);
            f.Rotation("facing", ref Qx, ref Qy, ref Qz, ref Qw, bits: 16);
            f.String("name", ref Name);
            f.Bytes("blob", ref Blob, maxLength: 8);
            f.Entity("target", ref Target);
            f.List("trail", ref Trail, ref Points, (Fields g, ref Body p) => g.Vec2("point", ref p.X, ref p.Y, 0, 9, 1), maxLength: 4);
            f.Events("sparks");
        }
    }

    static readonly Schema Schema = new Schema();
    static readonly Component<Body> Bodies = Schema.Add<Body>("body");
    static readonly Component<Everything> Others = Schema.Add<Everything>("everything");
    static readonly ArraySegment<byte> Note = new ArraySegment<byte>(new byte[] { 0, 251, 255, 254, 7, 0 }, 1, 4);

    public static void Run()
    {
        using (Peer host = Open(), guest = Open())
        {
            var member = new Member("world/1") { Schema = Schema, Replication = new Replication { SendRate = 60, Rewind = TimeSpan.FromSeconds(1), ShareInputs = true } };
            var rules = new Rules(2) { Rollback = false, Timeout = TimeSpan.FromSeconds(30), AbsentAfter = TimeSpan.FromSeconds(30) };
            Result(guest.JoinAsync(member, Result(host.HostAsync(member, rules)).Code));
            Replicate(host, guest);
            Predict(host, guest);
        }
    }

    static void Replicate(Peer host, Peer guest)
    {
        var batch = new EntityBatch();
        var seen = new Everything();
        var drawn = new Body();
        int spawned = 0, sparks = 0, notes = 0, transfers = 0;
        EntityId ball = default(EntityId), gone = default(EntityId);
        Action frame = () =>
        {
            host.Wait();
            host.Frame();
            foreach (DueEntity due in host.World.Due())
            {
                Body body = due.Components.Get(Bodies);
                body.X += due.Ticks * 0.25f;
                batch.Add(due.Id, Bodies, body);
                host.World.Emit(due.Id, Others, "sparks", Note);
                host.World.Send(Note, channel: MessageChannel.Reliable, about: due.Id);
            }
            host.World.Set(batch);
            host.World.Flush();

            WorldUpdate update = guest.Frame().World;
            foreach (EntityChange c in update.Changes)
            {
                if (c.Type == EntityChangeType.Spawned && c.Entity == ball) spawned++;
                if (c.Type == EntityChangeType.Despawned && c.Components.Get(Bodies).Y == 3) gone = c.Entity;
            }
            foreach (EntityEvent e in update.Events) sparks += e.Is(Others, "sparks") && e.Entity == ball && IsNote(e.Data) ? 1 : 0;
            foreach (PeerMessage m in update.Messages) notes += m.From == 0 && m.About == ball && m.Channel == MessageChannel.Reliable && IsNote(m.Data) ? 1 : 0;
            foreach (HandoffNotice n in update.Notices) transfers += n.State == HandoffState.Transferred && n.From == 0 && n.To == 1 ? 1 : 0;
            foreach (EntityState e in guest.World.Draw())
            {
                e.Components.TryGet(Bodies, ref drawn);
                e.Components.TryGet(Others, ref seen);
            }
        };
        Until("the match starts", frame, () => host.Frame().Status == RoomStatus.Playing);
        var options = new SpawnOptions { Terms = new OwnerTerms { Policy = OwnerPolicy.Free, Orphan = OrphanPolicy.Adopt }, Settings = new EntitySettings { Priority = 2.5, Deny = new[] { 9 } } };
        ball = host.World.Spawn(Bodies, new Body { X = -3, Y = 3 }, options);
        var sent = new Everything
        {
            On = true, Small = -5, Large = long.MinValue + 1, Edge = 0.1f, Fine = 0.123456789, X = -8, Y = 0.5f, Z = 8, Qy = 0.6f, Qw = 0.8f, Name = "<é\"😀\n>",
            Blob = new byte[] { 255, 0 }, Target = ball, Trail = new[] { new Body { X = 1, Y = 2 }, new Body { X = 3, Y = 4 }, new Body() }, Points = 2,
        };
        host.World.Set(ball, Others, sent);
        host.World.SetSingleton(Bodies, new Body { Y = 7 });
        Fails("bad_value", () => host.World.Set(ball, Bodies, new Body { X = 1e9f }));
        Fails("bad_value", () => batch.Add(ball, Bodies, new Body { X = float.NaN }));
        Fails("no_entity", () => host.World.Teleport(new EntityId(12345)));

        var single = new Body();
        Until("all arrives", frame, () => spawned == 1 && sparks > 0 && notes > 0 && drawn.X > 0 && guest.World.TryGetSingleton(Bodies, ref single));
        That(seen.On && seen.Small == -5 && seen.Large == sent.Large && seen.Edge == 0.1f && Math.Abs(seen.Fine - sent.Fine) < 1e-9, "numbers are kept");
        That(seen.X == -8 && seen.Y == 0.5f && seen.Z == 8 && Math.Abs(seen.Qy - 0.6) + Math.Abs(seen.Qw - 0.8) < 1e-3 && single.Y == 7, "vectors are kept");
        That(seen.Name == sent.Name && seen.Blob.SequenceEqual(sent.Blob) && seen.Target == ball && seen.Trail.SequenceEqual(sent.Trail.Take(2)), "the rest is kept");
        SettlesWithoutAllocating(frame, () => Math.Min(sparks, notes));

        EntityState state = guest.World.Get().Single();
        That(state.Id == ball && state.Owner == 0 && !state.Writable && state.Controller == -1 && state.Parent.IsNone, "the ball is the host's");
        guest.World.Get();
        Throws<InvalidOperationException>(() => state.Components.Has(Bodies));
        Fails("not_owner", () => guest.World.Despawn(ball));
        guest.World.SetInterest(new float[] { 0, 0 }, range: 5000, near: 100, farEvery: TimeSpan.FromSeconds(0.1));
        guest.World.Request(ball);
        Until("the guest owns it", frame, () => transfers == 1);
        guest.World.Lock(ball);
        That(guest.World.Get().Single().Locked, "it is locked");
        guest.World.Lock(ball, false);
        guest.World.Give(0, ball);
        Until("the host has it back", frame, () => host.World.Get().Single().Owner == 0 && guest.World.Get().Single().Owner == 0);
        host.World.Unset(ball, Others);
        Fails("no_component", () => host.World.Get().Single().Components.Get(Others));
        host.World.Despawn(ball);
        Until("it has gone", frame, () => gone == ball);
        That(!guest.World.TryGet(new EntityId(12345), Bodies, ref single), "an unknown entity is not found");
    }

    static bool IsNote(ArraySegment<byte> data) => data.Count == 4 && BitConverter.ToInt32(data.Array, data.Offset) == BitConverter.ToInt32(Note.Array, Note.Offset);

    static void Predict(Peer host, Peer guest)
    {
        EntityId ship = host.World.Spawn(Bodies, new Body(), new SpawnOptions { Controller = 1 });
        var batch = new EntityBatch();
        byte[] pad = { 2 };
        int predicted = 0, shared = 0;
        Action<Peer> play = peer =>
        {
            peer.Frame(null, pad);
            for (WorldStep step = peer.World.Step(); step != null; step = peer.World.Step(batch))
            {
                foreach (PeerInput input in step.Inputs) shared += peer == host && input.Peer == 1 && input.Data.Count == 1 ? 1 : 0;
                foreach (StepEntity e in step.Entities)
                {
                    Body body = e.Components.Get(Bodies);
                    if (e.Input.Count > 0) body.X += e.Input.Array[e.Input.Offset];
                    batch.Add(e.Id, Bodies, body);
                    if (step.Predicted) predicted++;
                    else peer.World.At(e.Seen);
                }
            }
        };
        Action frame = () =>
        {
            host.Wait();
            play(host);
            play(guest);
        };
        Body there = new Body(), here = new Body();
        Until("the ship arrives", frame, () => guest.World.TryGet(ship, Bodies, ref here));
        guest.World.SetMode(ship, DrawMode.Predicted);
        SettlesWithoutAllocating(frame, () => predicted);
        Until("the guest is ahead of the host", frame, () => host.World.TryGet(ship, Bodies, ref there) && guest.World.TryGet(ship, Bodies, ref here) && here.X > there.X);
        That(there.X > 0 && there.X % 2 == 0 && shared > 0, "the guest's inputs have moved it");
    }
}
