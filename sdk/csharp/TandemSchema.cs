// Components as structs. Each lists its fields in one method, which serves to declare, write and read them without reflection.

using System;
using System.Collections.Generic;

namespace Tandem
{
    /// <summary>A component of an entity.</summary>
    public interface IReplicated
    {
        /// <summary>Passes each field, in the same order and with the same bounds every time.</summary>
        void Describe(Fields fields);
    }

    /// <summary>An entity's number, which is the same for all. The default is none.</summary>
    public struct EntityId : IEquatable<EntityId>
    {
        public EntityId(long number) { Number = number; }

        public long Number { get; }
        public bool IsNone => Number == 0;

        public static bool operator ==(EntityId a, EntityId b) => a.Number == b.Number;
        public static bool operator !=(EntityId a, EntityId b) => a.Number != b.Number;
        public bool Equals(EntityId other) => this == other;
        public override bool Equals(object obj) => obj is EntityId && this == (EntityId)obj;
        public override int GetHashCode() => Number.GetHashCode();
        public override string ToString() => $"entity {Number}";
    }

    /// <summary>Names a component of a Schema, and gives its type to the calls of EntityWorld.</summary>
    public sealed class Component<T> where T : struct, IReplicated
    {
        internal Component(string name) { Name = name; }

        public string Name { get; }

        internal static string NameOf(Component<T> component)
        {
            if (component == null) throw new ArgumentNullException(nameof(component));
            return component.Name;
        }
    }

    /// <summary>A game's components, which must be the same for all, and in the same order.</summary>
    public sealed class Schema
    {
        internal readonly List<Params> Components = new List<Params>();

        public Component<T> Add<T>(string name) where T : struct, IReplicated
        {
            var declaration = new FieldDeclarer();
            T sample = default(T);
            sample.Describe(declaration);
            Components.Add(new Params { ["name"] = name, ["fields"] = declaration.Specs });
            return new Component<T>(name);
        }
    }

    /// <summary>How this member sends and draws entities. Null leaves the default, and docs/entities.md explains each.</summary>
    public sealed class Replication
    {
        public int? SendRate { get; set; }
        public int? Budget { get; set; }
        public TimeSpan? Extrapolate { get; set; }
        public TimeSpan? Smoothing { get; set; }
        public TimeSpan? DrawOffset { get; set; }
        public TimeSpan? MaxReplay { get; set; }
        public TimeSpan? Rewind { get; set; }
        public TimeSpan? Lookback { get; set; }
        public bool ShareInputs { get; set; }

        internal Params ToParams() => new Params
        {
            ["send_rate"] = SendRate,
            ["budget"] = Budget,
            ["extrapolate_ms"] = Wire.Milliseconds(Extrapolate),
            ["smoothing_ms"] = Wire.Milliseconds(Smoothing),
            ["draw_offset_ms"] = Wire.Milliseconds(DrawOffset),
            ["max_replay_ms"] = Wire.Milliseconds(MaxReplay),
            ["rewind_ms"] = Wire.Milliseconds(Rewind),
            ["lookback_ms"] = Wire.Milliseconds(Lookback),
            ["share_inputs"] = ShareInputs,
        };
    }

    public sealed partial class Member
    {
        public Schema Schema { get; set; }
        public Replication Replication { get; set; }

        partial void AddSchema(Params p)
        {
            p["schema"] = Schema?.Components;
            p["replication"] = Replication?.ToParams();
        }
    }

    /// <summary>The tags of docs/entities.md and docs/prediction.md.</summary>
    [Flags]
    public enum FieldTags { None = 0, Smooth = 1, Wrap = 2, Position = 4, Private = 8, ToOwner = 16, Hidden = 32 }

    /// <summary>Passes one item of a list to Fields, under any name.</summary>
    public delegate void ItemDescriber<T>(Fields fields, ref T item);

    struct FieldSpec
    {
        public string Name, Kind;
        public FieldTags Tags;
        public double Min, Max, Precision, Tolerance;
        public int Bits, MaxLength;
    }

    /// <summary>
    /// Takes a component's fields. Vectors and rotations are passed by their parts, so any engine's types will do. A tolerance is how far
    /// a prediction may be out before it is corrected. For that, bits and maxLength, 0 leaves the default.
    /// </summary>
    public abstract class Fields
    {
        // An item of a list has no name.
        internal bool InList;

        internal Fields() { }

        public void Bool(string name, ref bool value, FieldTags tags = FieldTags.None)
        {
            if (Begin(new FieldSpec { Name = name, Kind = "bool", Tags = tags })) Flag(ref value);
        }

        public void Int(string name, ref int value, int min = int.MinValue, int max = int.MaxValue, FieldTags tags = FieldTags.None, double tolerance = 0)
        {
            long wide = value;
            if (Begin(Ranged(name, "int", min, max, 0, tags, tolerance))) Whole(ref wide);
            value = (int)wide;
        }

        public void Long(string name, ref long value, FieldTags tags = FieldTags.None)
        {
            if (Begin(new FieldSpec { Name = name, Kind = "int", Tags = tags })) Whole(ref value);
        }

        public void Float(string name, ref float value, double min, double max, double precision, FieldTags tags = FieldTags.None, double tolerance = 0)
        {
            if (Begin(Ranged(name, "float", min, max, precision, tags, tolerance))) Part(ref value, min, max);
        }

        public void Double(string name, ref double value, double min, double max, double precision, FieldTags tags = FieldTags.None, double tolerance = 0)
        {
            if (Begin(Ranged(name, "float", min, max, precision, tags, tolerance))) Real(ref value);
        }

        public void Vec2(string name, ref float x, ref float y, double min, double max, double precision, FieldTags tags = FieldTags.None, double tolerance = 0)
        {
            if (!Begin(Ranged(name, "vec2", min, max, precision, tags, tolerance))) return;
            Open(2);
            Part(ref x, min, max);
            Part(ref y, min, max);
            Close();
        }

        public void Vec3(string name, ref float x, ref float y, ref float z, double min, double max, double precision, FieldTags tags = FieldTags.None, double tolerance = 0)
        {
            if (!Begin(Ranged(name, "vec3", min, max, precision, tags, tolerance))) return;
            Open(3);
            Part(ref x, min, max);
            Part(ref y, min, max);
            Part(ref z, min, max);
            Close();
        }

        public void Rotation(string name, ref float x, ref float y, ref float z, ref float w, int bits = 0, FieldTags tags = FieldTags.None, double tolerance = 0)
        {
            if (!Begin(new FieldSpec { Name = name, Kind = "rotation", Bits = bits, Tags = tags, Tolerance = tolerance })) return;
            Open(4);
            Part(ref x, -1, 1);
            Part(ref y, -1, 1);
            Part(ref z, -1, 1);
            Part(ref w, -1, 1);
            Close();
        }

        /// <summary>Null is sent as empty. maxLength counts bytes of UTF-8.</summary>
        public void String(string name, ref string value, int maxLength = 0, FieldTags tags = FieldTags.None)
        {
            if (Begin(new FieldSpec { Name = name, Kind = "string", MaxLength = maxLength, Tags = tags })) Text(ref value);
        }

        /// <summary>Null is sent as empty.</summary>
        public void Bytes(string name, ref byte[] value, int maxLength = 0, FieldTags tags = FieldTags.None)
        {
            if (Begin(new FieldSpec { Name = name, Kind = "bytes", MaxLength = maxLength, Tags = tags })) Binary(ref value);
        }

        public void Entity(string name, ref EntityId value, FieldTags tags = FieldTags.None)
        {
            long number = value.Number;
            if (Begin(new FieldSpec { Name = name, Kind = "entity", Tags = tags })) Whole(ref number);
            value = new EntityId(number);
        }

        /// <summary>The list is the first count items of the array, which is replaced only if it is too short for what is read.</summary>
        public void List<T>(string name, ref T[] items, ref int count, ItemDescriber<T> item, int maxLength = 0, FieldTags tags = FieldTags.None)
        {
            if (item == null) throw new ArgumentNullException(nameof(item));
            if (InList) throw new TandemException("invalid_params", "a list cannot hold lists");
            if (count < 0 || count > (items?.Length ?? 0)) throw new TandemException("bad_value", "the count of " + name + " does not fit its array");
            bool hasValue = Begin(new FieldSpec { Name = name, Kind = "list", MaxLength = maxLength, Tags = tags });
            InList = true;
            if (hasValue)
            {
                count = Open(count);
                if (items == null || items.Length < count) Array.Resize(ref items, count);
                for (int i = 0; i < count; i++) item(this, ref items[i]);
                Close();
            }
            else
            {
                T sample = default(T);
                item(this, ref sample);
            }
            InList = false;
        }

        /// <summary>Declares an event ring, for EntityWorld.Emit. The struct holds nothing for it.</summary>
        public void Events(string name, int maxLength = 0, FieldTags tags = FieldTags.None) =>
            Declare(new FieldSpec { Name = name, Kind = "events", MaxLength = maxLength, Tags = tags });

        // Returns false if only the field's declaration is wanted, and not its value.
        internal abstract bool Begin(FieldSpec spec);
        internal virtual void Declare(FieldSpec spec) { }
        internal virtual void Flag(ref bool value) { }
        internal virtual void Whole(ref long value) { }
        internal virtual void Real(ref double value) { }
        internal virtual void Text(ref string value) { }
        internal virtual void Binary(ref byte[] value) { }
        // Begins an array, and returns how many items it is to have.
        internal virtual int Open(int count) => count;
        internal virtual void Close() { }

        // The float that is nearest to a bound may lie beyond it, as 0.1f does beyond 0.1, and then stands for the bound.
        void Part(ref float value, double min, double max)
        {
            double wide = value;
            if (value == (float)min) wide = min;
            if (value == (float)max) wide = max;
            Real(ref wide);
            value = (float)wide;
        }

        static FieldSpec Ranged(string name, string kind, double min, double max, double precision, FieldTags tags, double tolerance) =>
            new FieldSpec { Name = name, Kind = kind, Min = min, Max = max, Precision = precision, Tags = tags, Tolerance = tolerance };
    }

    sealed class FieldDeclarer : Fields
    {
        static readonly string[] TagNames = { "smooth", "wrap", "position", "private", "to_owner", "hidden" };

        public readonly List<Params> Specs = new List<Params>();

        internal override bool Begin(FieldSpec spec)
        {
            Declare(spec);
            return false;
        }

        internal override void Declare(FieldSpec spec)
        {
            var p = new Params
            {
                ["name"] = InList ? null : spec.Name,
                ["kind"] = spec.Kind,
                ["min"] = spec.Min,
                ["max"] = spec.Max,
                ["precision"] = spec.Precision,
                ["tolerance"] = spec.Tolerance,
                ["bits"] = spec.Bits,
                ["max_len"] = spec.MaxLength,
            };
            for (int bit = 0; bit < TagNames.Length; bit++) p[TagNames[bit]] = (((int)spec.Tags >> bit) & 1) != 0;
            if (!InList) Specs.Add(p);
            else if (Specs[Specs.Count - 1].ContainsKey("of")) throw new TandemException("invalid_params", "an item of a list is one field");
            else Specs[Specs.Count - 1]["of"] = p;
        }
    }

    sealed class FieldWriter : Fields
    {
        // Beyond this, a JSON number loses digits.
        const long MaxExact = 1L << 53;

        readonly JsonWriter json;

        public FieldWriter(JsonWriter json) { this.json = json; }

        public void WriteFields<T>(T value) where T : struct, IReplicated
        {
            InList = false;
            json.OpenObject();
            value.Describe(this);
            json.CloseObject();
        }

        public void WriteComponents<T>(Component<T> component, T value) where T : struct, IReplicated
        {
            json.Key("components").OpenObject().Key(Component<T>.NameOf(component));
            WriteFields(value);
            json.CloseObject();
        }

        internal override bool Begin(FieldSpec spec)
        {
            if (!InList) json.Key(spec.Name);
            return true;
        }

        internal override void Flag(ref bool value) => json.Flag(value);
        internal override void Real(ref double value) => json.Real(value);
        internal override void Text(ref string value) => json.Text(value ?? "");
        internal override void Binary(ref byte[] value) => json.Base64(new ArraySegment<byte>(value ?? Array.Empty<byte>()));
        internal override void Close() => json.CloseArray();

        internal override void Whole(ref long value)
        {
            if (value > -MaxExact && value < MaxExact) json.Whole(value);
            else json.QuotedWhole(value);
        }

        internal override int Open(int count)
        {
            json.OpenArray();
            return count;
        }
    }

    sealed class FieldReader : Fields
    {
        [ThreadStatic] static FieldReader shared;

        readonly ByteBuffer decoded = new ByteBuffer();
        // The arrays that are open: at most a list, and a vector in it.
        readonly JsonValue.Enumerator[] arrays = new JsonValue.Enumerator[2];
        int depth;
        JsonValue component, field;

        public static bool Read<T>(JsonValue component, ref T value) where T : struct, IReplicated
        {
            if (component.IsNull) return false;
            if (shared == null) shared = new FieldReader();
            shared.component = component;
            shared.depth = 0;
            shared.InList = false;
            value.Describe(shared);
            return true;
        }

        internal override bool Begin(FieldSpec spec)
        {
            if (!InList) field = component[spec.Name];
            return true;
        }

        internal override void Flag(ref bool value) => value = Take().AsBool();
        internal override void Whole(ref long value) => value = Take().AsLong();
        internal override void Real(ref double value) => value = Take().AsDouble();
        internal override void Close() => depth--;

        internal override void Text(ref string value)
        {
            JsonValue text = Take();
            if (!text.Is(value)) value = text.AsString() ?? "";
        }

        internal override void Binary(ref byte[] value)
        {
            decoded.Clear();
            int length = Take().Decode(decoded).Count;
            if (value == null || value.Length != length) value = new byte[length];
            Buffer.BlockCopy(decoded.Data, 0, value, 0, length);
        }

        internal override int Open(int count)
        {
            JsonValue array = Take();
            arrays[depth] = array.GetEnumerator();
            depth++;
            return array.Count;
        }

        JsonValue Take()
        {
            if (depth == 0) return field;
            arrays[depth - 1].MoveNext();
            return arrays[depth - 1].Current;
        }
    }
}
