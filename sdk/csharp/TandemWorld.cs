// Entities, ownership, prediction and messages. docs/sidecar-entities.md explains the method behind each call.

using System;
using System.Collections.Generic;

namespace Tandem
{
    public sealed partial class Peer
    {
        EntityWorld world;

        /// <summary>The entities and messages of whichever room the peer is in.</summary>
        public EntityWorld World
        {
            get
            {
                if (world == null) world = new EntityWorld(connection);
                return world;
            }
        }
    }

    public sealed partial class Tick
    {
        readonly WorldUpdate world = new WorldUpdate();

        /// <summary>What has happened to entities in this frame, and its messages.</summary>
        public WorldUpdate World => world.Read(WorldJson);
    }

    public enum DrawMode { Interpolated, Predicted, Raw }

    public enum Recipients { Others, Host, Owner }

    public enum MessageChannel { Ordered, Reliable, Unreliable }

    /// <summary>
    /// The calls about entities and messages. None allocates once its buffers have grown, so a list that one returns, and all that is
    /// in it, is valid only until the same method is next called.
    /// </summary>
    public sealed class EntityWorld
    {
        static readonly string[] Modes = { "interpolated", "predicted", "raw" }, Targets = { "others", "host", "owner" };
        internal static readonly string[] Channels = { "ordered", "reliable", "unreliable" };

        readonly Connection connection;
        readonly JsonWriter json = new JsonWriter();
        readonly FieldWriter fields;
        readonly JsonDocument answer = new JsonDocument(), dueAnswer = new JsonDocument(), stepAnswer = new JsonDocument();
        readonly EntityList current = new EntityList(), drawn = new EntityList(), past = new EntityList();
        readonly Items<DueEntity> due = new Items<DueEntity>();
        readonly WorldStep step = new WorldStep();

        sealed class EntityList
        {
            public readonly JsonDocument Answer = new JsonDocument();
            public readonly Items<EntityState> States = new Items<EntityState>();
        }

        internal EntityWorld(Connection connection)
        {
            this.connection = connection;
            fields = new FieldWriter(json);
        }

        /// <summary>Makes an entity with one component. Set adds others, and within a tick they arrive together.</summary>
        public EntityId Spawn<T>(Component<T> component, T value, SpawnOptions options = null) where T : struct, IReplicated
        {
            Begin();
            fields.WriteComponents(component, value);
            options?.Write(json);
            return new EntityId(Call("spawn")["entity"].AsLong());
        }

        /// <summary>Its children go too.</summary>
        public void Despawn(EntityId entity) => CallAbout("despawn", entity);

        /// <summary>Sets all of a component's fields, and adds it if it is lacking.</summary>
        public void Set<T>(EntityId entity, Component<T> component, T value) where T : struct, IReplicated
        {
            Begin().Key("entities").OpenArray().OpenObject().Key("entity").Whole(entity.Number);
            fields.WriteComponents(component, value);
            json.CloseObject().CloseArray();
            Call("set");
        }

        /// <summary>Sets all of a batch or none, in one call, and empties it.</summary>
        public void Set(EntityBatch batch)
        {
            if (batch == null) throw new ArgumentNullException(nameof(batch));
            batch.MoveTo(Begin().Key("entities"));
            Call("set");
        }

        /// <summary>Removes a component.</summary>
        public void Unset<T>(EntityId entity, Component<T> component) where T : struct, IReplicated
        {
            Begin(entity).Key("component").Text(Component<T>.NameOf(component));
            Call("unset");
        }

        /// <summary>Returns every entity, with its newest values.</summary>
        public Items<EntityState> Get()
        {
            Begin();
            return List(current);
        }

        /// <summary>Returns every entity, with the values to draw now.</summary>
        public Items<EntityState> Draw()
        {
            Begin().Key("draw").Flag(true);
            return List(drawn);
        }

        /// <summary>Returns every entity as it was at a tick, such as a StepEntity's Seen.</summary>
        public Items<EntityState> At(double tick)
        {
            Begin().Key("at").Real(tick);
            return List(past);
        }

        /// <summary>Reads one entity's newest values into a struct, and returns false if it is unknown or lacks the component.</summary>
        public bool TryGet<T>(EntityId entity, Component<T> component, ref T value) where T : struct, IReplicated
        {
            Begin().Key("entities").OpenArray().Whole(entity.Number).CloseArray();
            JsonValue.Enumerator found = Call("get")["entities"].GetEnumerator();
            return found.MoveNext() && new ComponentValues(found.Current["components"]).TryGet(component, ref value);
        }

        public bool TryGetSingleton<T>(Component<T> component, ref T value) where T : struct, IReplicated
        {
            Begin().Key("entities").OpenArray().CloseArray();
            return new ComponentValues(Call("get")["singletons"]).TryGet(component, ref value);
        }

        /// <summary>For the host.</summary>
        public void SetSingleton<T>(Component<T> component, T value) where T : struct, IReplicated
        {
            Begin().Key("component").Text(Component<T>.NameOf(component)).Key("value");
            fields.WriteFields(value);
            Call("set_singleton");
        }

        /// <summary>Returns the entities that this peer must simulate now.</summary>
        public Items<DueEntity> Due()
        {
            Begin();
            due.List.Clear();
            foreach (JsonValue entity in Call("due", dueAnswer)["entities"]) due.List.Add(new DueEntity(entity));
            return due;
        }

        /// <summary>For prediction, in place of Due: sets the last step's results, if any are given, and returns the next step or null.</summary>
        public WorldStep Step(EntityBatch results = null)
        {
            Begin();
            results?.MoveTo(json.Key("set"));
            JsonValue next = Call("step", stepAnswer)["step"];
            return next.IsNull ? null : step.Read(next);
        }

        /// <summary>Adds to an event ring.</summary>
        public void Emit<T>(EntityId entity, Component<T> component, string field, ArraySegment<byte> data) where T : struct, IReplicated
        {
            Begin(entity).Key("component").Text(Component<T>.NameOf(component)).Key("field").Text(field).Key("data").Base64(data);
            Call("emit");
        }

        /// <summary>Its values of this tick are jumped to, and not moved to.</summary>
        public void Teleport(EntityId entity) => CallAbout("teleport", entity);

        /// <summary>Replaces all of an entity's settings.</summary>
        public void Configure(EntityId entity, EntitySettings settings)
        {
            Begin(entity);
            settings?.Write(json);
            Call("configure");
        }

        /// <summary>Says whose inputs drive an entity. Null is nobody's.</summary>
        public void SetController(EntityId entity, int? peer)
        {
            Begin(entity);
            if (peer != null) json.Key("peer").Whole(peer.Value);
            Call("set_controller");
        }

        public void SetMode(EntityId entity, DrawMode mode)
        {
            Begin(entity).Key("mode").Text(Wire.Word((int)mode, Modes));
            Call("set_mode");
        }

        /// <summary>Asks only for the entities within range of a centre of two or three numbers. With null, it asks for all.</summary>
        public void SetInterest(float[] center, double range = 0, double near = 0, TimeSpan? farEvery = null)
        {
            Begin();
            if (center != null)
            {
                json.Key("center").OpenArray();
                foreach (float part in center) json.Real(part);
                json.CloseArray().Key("range").Real(range).Key("near").Real(near);
                EntitySettings.WriteDuration(json, "far_every_ms", farEvery);
            }
            Call("set_interest");
        }

        /// <summary>Works in any match, and in the lobby. The Owner is that of about.</summary>
        public void Send(ArraySegment<byte> data, Recipients to = Recipients.Others, MessageChannel channel = MessageChannel.Ordered, EntityId about = default(EntityId))
        {
            Begin().Key("to").Text(Wire.Word((int)to, Targets));
            SendMessage(data, channel, about);
        }

        public void SendTo(int peer, ArraySegment<byte> data, MessageChannel channel = MessageChannel.Ordered, EntityId about = default(EntityId))
        {
            Begin().Key("peers").OpenArray().Whole(peer).CloseArray();
            SendMessage(data, channel, about);
        }

        /// <summary>Sends this tick's work now, and not with the next frame.</summary>
        public void Flush()
        {
            Begin();
            Call("flush");
        }

        /// <summary>Asks to own the entities, which are writable at once.</summary>
        public void Request(params EntityId[] entities)
        {
            Begin(entities);
            Call("request");
        }

        /// <summary>Answers a request.</summary>
        public void Grant(EntityId entity) => CallAbout("grant", entity);

        /// <summary>Answers a request.</summary>
        public void Decline(EntityId entity) => CallAbout("decline", entity);

        public void Give(int peer, params EntityId[] entities)
        {
            Begin(entities).Key("peer").Whole(peer);
            Call("give");
        }

        /// <summary>Gives the entities to the host.</summary>
        public void Release(params EntityId[] entities)
        {
            Begin(entities);
            Call("release");
        }

        public void Lock(EntityId entity, bool locked = true)
        {
            Begin(entity).Key("locked").Flag(locked);
            Call("lock");
        }

        /// <summary>Reports a contact, by which ownership spreads.</summary>
        public void Touch(EntityId a, EntityId b)
        {
            Begin().Key("contacts").OpenArray().OpenArray().Whole(a.Number).Whole(b.Number).CloseArray().CloseArray();
            Call("touch");
        }

        JsonWriter Begin() => json.Clear().OpenObject();

        JsonWriter Begin(EntityId entity) => Begin().Key("entity").Whole(entity.Number);

        JsonWriter Begin(EntityId[] entities)
        {
            if (entities == null) throw new ArgumentNullException(nameof(entities));
            Begin().Key("entities").OpenArray();
            foreach (EntityId entity in entities) json.Whole(entity.Number);
            return json.CloseArray();
        }

        JsonValue Call(string method, JsonDocument into = null) => connection.Exchange(method, json.CloseObject(), into ?? answer);

        void CallAbout(string method, EntityId entity)
        {
            Begin(entity);
            Call(method);
        }

        void SendMessage(ArraySegment<byte> data, MessageChannel channel, EntityId about)
        {
            json.Key("data").Base64(data).Key("channel").Text(Wire.Word((int)channel, Channels)).Key("about").Whole(about.Number);
            Call("send");
        }

        Items<EntityState> List(EntityList list)
        {
            list.States.List.Clear();
            foreach (JsonValue entity in Call("get", list.Answer)["entities"]) list.States.List.Add(new EntityState(entity));
            return list.States;
        }
    }

    /// <summary>Values for many entities, which EntityWorld takes in one call. Keep one, and fill it in every frame.</summary>
    public sealed class EntityBatch
    {
        readonly JsonWriter all = new JsonWriter(), one = new JsonWriter();
        readonly FieldWriter fields;

        public EntityBatch() { fields = new FieldWriter(one); }

        public void Add<T>(EntityId entity, Component<T> component, T value) where T : struct, IReplicated
        {
            // It is written aside first, so that a NaN leaves the batch as it was.
            one.Clear().OpenObject().Key("entity").Whole(entity.Number);
            fields.WriteComponents(component, value);
            all.Raw(one.CloseObject().Bytes.Segment);
        }

        internal void MoveTo(JsonWriter json)
        {
            json.OpenArray().Raw(all.Bytes.Segment).CloseArray();
            all.Clear();
        }
    }

    /// <summary>How an entity is sent, and to whom. docs/entities.md explains each.</summary>
    public sealed class EntitySettings
    {
        public double Priority { get; set; }
        public TimeSpan? Every { get; set; }
        public bool ResendAfterLoss { get; set; }
        /// <summary>Peers. Null allows all.</summary>
        public IReadOnlyList<int> Allow { get; set; }
        public IReadOnlyList<int> Deny { get; set; }

        internal void Write(JsonWriter json)
        {
            json.Key("priority").Real(Priority).Key("resend_after_loss").Flag(ResendAfterLoss).Key("allow").Value(Allow).Key("deny").Value(Deny);
            WriteDuration(json, "every_ms", Every);
        }

        internal static void WriteDuration(JsonWriter json, string key, TimeSpan? span)
        {
            if (span != null) json.Key(key).Whole(Wire.Milliseconds(span).Value);
        }
    }

    public enum OwnerPolicy { Fixed, OnRequest, Free }

    public enum OrphanPolicy { Despawn, Freeze, Adopt, Inherit }

    /// <summary>How an entity may change hands. docs/ownership.md explains each.</summary>
    public sealed class OwnerTerms
    {
        static readonly string[] Policies = { "fixed", "on_request", "free" }, Orphans = { "despawn", "freeze", "adopt", "inherit" };

        public OwnerPolicy Policy { get; set; }
        public OrphanPolicy Orphan { get; set; }
        public bool Elect { get; set; }
        public TimeSpan? Rest { get; set; }

        internal void Write(JsonWriter json)
        {
            json.Key("terms").OpenObject().Key("policy").Text(Wire.Word((int)Policy, Policies));
            json.Key("orphan").Text(Wire.Word((int)Orphan, Orphans)).Key("elect").Flag(Elect);
            EntitySettings.WriteDuration(json, "rest_ms", Rest);
            json.CloseObject();
        }
    }

    /// <summary>An entity has a Parent, or goes With another, or has its own Settings and Terms.</summary>
    public sealed class SpawnOptions
    {
        public EntityId Parent { get; set; }
        public EntityId With { get; set; }
        public EntitySettings Settings { get; set; }
        /// <summary>Without them, it can never change hands.</summary>
        public OwnerTerms Terms { get; set; }
        public int? Controller { get; set; }
        /// <summary>An entity of the open step. With Key, it makes a predicted spawn.</summary>
        public EntityId By { get; set; }
        public int? Key { get; set; }

        internal void Write(JsonWriter json)
        {
            json.Key("parent").Whole(Parent.Number).Key("with").Whole(With.Number).Key("by").Whole(By.Number);
            if (Controller != null) json.Key("controller").Whole(Controller.Value);
            if (Key != null) json.Key("key").Whole(Key.Value);
            Settings?.Write(json);
            Terms?.Write(json);
        }
    }

    /// <summary>An entity's components.</summary>
    public struct ComponentValues
    {
        readonly JsonValue components;

        internal ComponentValues(JsonValue components) { this.components = components; }

        public bool Has<T>(Component<T> component) where T : struct, IReplicated => !components[Component<T>.NameOf(component)].IsNull;

        /// <summary>Fails with the reason no_component if the entity lacks it.</summary>
        public T Get<T>(Component<T> component) where T : struct, IReplicated
        {
            T value = default(T);
            if (!TryGet(component, ref value)) throw new TandemException("no_component", "the entity has no " + Component<T>.NameOf(component) + "; use TryGet");
            return value;
        }

        /// <summary>Reads into a struct. It overwrites the struct's arrays and keeps its equal strings, where Get must allocate them.</summary>
        public bool TryGet<T>(Component<T> component, ref T value) where T : struct, IReplicated => FieldReader.Read(components[Component<T>.NameOf(component)], ref value);
    }

    public enum HandoffState { None = -1, Requested, Transferring, Transferred, Aborted }

    /// <summary>An entity as Get, Draw or At has found it.</summary>
    public struct EntityState
    {
        readonly JsonValue entity;

        internal EntityState(JsonValue entity) { this.entity = entity; }

        public EntityId Id => new EntityId(entity["entity"].AsLong());
        public int Owner => entity["owner"].AsInt();
        /// <summary>Is -1 if it has none.</summary>
        public int Controller => entity["controller"].AsInt();
        public EntityId Parent => new EntityId(entity["parent"].AsLong());
        public int Tick => entity["tick"].AsInt();
        public HandoffState Handoff => (HandoffState)entity["state"].IndexIn(HandoffNotice.States);
        public bool Writable => entity["writable"].AsBool();
        public bool Locked => entity["locked"].AsBool();
        public bool Frozen => entity["frozen"].AsBool();
        /// <summary>It has been despawned, and is kept until it has been drawn at its last position.</summary>
        public bool Ended => entity["ended"].AsBool();
        public ComponentValues Components => new ComponentValues(entity["components"]);
    }

    public struct DueEntity
    {
        readonly JsonValue entity;

        internal DueEntity(JsonValue entity) { this.entity = entity; }

        public EntityId Id => new EntityId(entity["entity"].AsLong());
        /// <summary>How many to simulate.</summary>
        public int Ticks => entity["ticks"].AsInt();
        public ComponentValues Components => new ComponentValues(entity["components"]);
    }

    public struct StepEntity
    {
        readonly JsonValue entity;

        internal StepEntity(JsonValue entity, ByteBuffer bytes)
        {
            this.entity = entity;
            Input = entity["input"].Decode(bytes);
        }

        public EntityId Id => new EntityId(entity["entity"].AsLong());
        public bool HasInput => !entity["input"].IsNull;
        /// <summary>Its controller's, or empty.</summary>
        public ArraySegment<byte> Input { get; }
        /// <summary>The tick at which its controller saw the others, for EntityWorld.At.</summary>
        public double Seen => entity["seen"].AsDouble();
        public ComponentValues Components => new ComponentValues(entity["components"]);
    }

    /// <summary>The input of one of a peer's local players, who are counted from 0.</summary>
    public struct PeerInput
    {
        public int Peer { get; internal set; }
        public int Player { get; internal set; }
        public ArraySegment<byte> Data { get; internal set; }
    }

    /// <summary>One tick to simulate, under prediction.</summary>
    public sealed class WorldStep
    {
        readonly ByteBuffer bytes = new ByteBuffer();

        internal WorldStep() { }

        public int Tick { get; private set; }
        public bool Predicted { get; private set; }
        /// <summary>This tick has been stepped before.</summary>
        public bool Replay { get; private set; }
        public Items<StepEntity> Entities { get; } = new Items<StepEntity>();
        public Items<PeerInput> Inputs { get; } = new Items<PeerInput>();

        internal WorldStep Read(JsonValue step)
        {
            Tick = step["tick"].AsInt();
            Predicted = step["predicted"].AsBool();
            Replay = step["replay"].AsBool();
            bytes.Clear();
            Entities.List.Clear();
            Inputs.List.Clear();
            foreach (JsonValue entity in step["entities"]) Entities.List.Add(new StepEntity(entity, bytes));
            foreach (JsonValue peer in step["inputs"])
            {
                int first = Inputs.Count;
                foreach (JsonValue input in peer["inputs"])
                {
                    Inputs.List.Add(new PeerInput { Peer = peer["peer"].AsInt(), Player = Inputs.Count - first, Data = input.Decode(bytes) });
                }
            }
            return this;
        }
    }

    public enum EntityChangeType { Other = -1, Spawned, Despawned, Added, Removed, Matched }

    public struct EntityChange
    {
        static readonly string[] Types = { "spawned", "despawned", "added", "removed", "matched" };

        readonly JsonValue change;

        internal EntityChange(JsonValue change) { this.change = change; }

        public EntityChangeType Type => (EntityChangeType)change["type"].IndexIn(Types);
        public EntityId Entity => new EntityId(change["entity"].AsLong());
        /// <summary>For Matched, the predicted spawn that it takes the place of.</summary>
        public EntityId Was => new EntityId(change["was"].AsLong());
        /// <summary>For Despawned, its last values.</summary>
        public ComponentValues Components => new ComponentValues(change["components"]);

        /// <summary>Says whether this is the component that was added or removed.</summary>
        public bool Is<T>(Component<T> component) where T : struct, IReplicated => change["component"].Is(Component<T>.NameOf(component));
    }

    /// <summary>An item of an event ring.</summary>
    public struct EntityEvent
    {
        readonly JsonValue item;

        internal EntityEvent(JsonValue item, ByteBuffer bytes)
        {
            this.item = item;
            Data = item["data"].Decode(bytes);
        }

        public EntityId Entity => new EntityId(item["entity"].AsLong());
        public ArraySegment<byte> Data { get; }
        /// <summary>How many before it were lost.</summary>
        public int Missed => item["missed"].AsInt();

        public bool Is<T>(Component<T> component, string field) where T : struct, IReplicated => item["component"].Is(Component<T>.NameOf(component)) && item["field"].Is(field);
    }

    public struct PeerMessage
    {
        readonly JsonValue message;

        internal PeerMessage(JsonValue message, ByteBuffer bytes)
        {
            this.message = message;
            Data = message["data"].Decode(bytes);
        }

        public int From => message["from"].AsInt();
        public MessageChannel Channel => (MessageChannel)message["channel"].IndexIn(EntityWorld.Channels);
        public EntityId About => new EntityId(message["about"].AsLong());
        public ArraySegment<byte> Data { get; }
    }

    public enum HandoffReason { None = -1, Fixed, Locked, Refused, Contested, Gone, Timeout, Unavailable }

    public struct HandoffNotice
    {
        internal static readonly string[] States = { "requested", "transferring", "transferred", "aborted" };
        static readonly string[] Reasons = { "fixed", "locked", "refused", "contested", "gone", "timeout", "unavailable" };

        readonly JsonValue notice;

        internal HandoffNotice(JsonValue notice) { this.notice = notice; }

        public EntityId Entity => new EntityId(notice["entity"].AsLong());
        public HandoffState State => (HandoffState)notice["state"].IndexIn(States);
        /// <summary>Is -1 for an orphan.</summary>
        public int From => notice["from"].AsInt();
        public int To => notice["to"].AsInt();
        public int Tick => notice["tick"].AsInt();
        /// <summary>Why it was aborted.</summary>
        public HandoffReason Reason => (HandoffReason)notice["reason"].IndexIn(Reasons);
    }

    /// <summary>A frame's news of entities, and its messages. All of it is valid until the next frame.</summary>
    public sealed class WorldUpdate
    {
        readonly ByteBuffer bytes = new ByteBuffer();
        int version = -1;

        internal WorldUpdate() { }

        /// <summary>The world's, which is about the same for all. It is -1 in a room with no schema, unless a message has come.</summary>
        public int Tick { get; private set; }
        public Items<EntityChange> Changes { get; } = new Items<EntityChange>();
        public Items<EntityEvent> Events { get; } = new Items<EntityEvent>();
        /// <summary>The same events, once their entity is drawn at their tick.</summary>
        public Items<EntityEvent> DrawnEvents { get; } = new Items<EntityEvent>();
        public Items<PeerMessage> Messages { get; } = new Items<PeerMessage>();
        public Items<HandoffNotice> Notices { get; } = new Items<HandoffNotice>();

        // The text is parsed only if the game asks, and then once.
        internal WorldUpdate Read(JsonDocument document)
        {
            if (version == document.Version) return this;
            version = document.Version;
            JsonValue update = document.Parse();
            Tick = update["tick"].AsInt();
            bytes.Clear();
            Changes.List.Clear();
            Events.List.Clear();
            DrawnEvents.List.Clear();
            Messages.List.Clear();
            Notices.List.Clear();
            foreach (JsonValue change in update["changes"]) Changes.List.Add(new EntityChange(change));
            foreach (JsonValue item in update["events"]) Events.List.Add(new EntityEvent(item, bytes));
            foreach (JsonValue item in update["drawn_events"]) DrawnEvents.List.Add(new EntityEvent(item, bytes));
            foreach (JsonValue message in update["messages"]) Messages.List.Add(new PeerMessage(message, bytes));
            foreach (JsonValue notice in update["notices"]) Notices.List.Add(new HandoffNotice(notice));
            return this;
        }
    }
}
