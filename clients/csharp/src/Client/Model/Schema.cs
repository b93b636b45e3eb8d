using System;
using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>
    /// What a space's bodies walk on. The client predicts no steps on a ground that it does not know.
    /// </summary>
    public enum Ground { Open, Tiles, Polygons, Unknown }

    public enum TypeForm { Opaque, Nil, Bool, Unsigned, Signed, Float, Text, Bytes, Option, List, Map, Tuple, Struct, Enum }

    /// <summary>The game's kinds, records, spaces and types.</summary>
    public sealed class Schema
    {
        internal Schema() { }

        /// <summary>The kinds of body, by their numbers.</summary>
        public IReadOnlyDictionary<int, KindSchema> Kinds => KindsByNumber;
        /// <summary>What a player sees of their record.</summary>
        public IReadOnlyList<FieldSchema> Record { get; internal set; } = Array.Empty<FieldSchema>();
        /// <summary>The kinds of record besides the players', by their names.</summary>
        public IReadOnlyDictionary<string, RecordKindSchema> RecordKinds => RecordKindsByName;
        /// <summary>The fields that a watcher sees of each table's rows.</summary>
        public IReadOnlyDictionary<string, IReadOnlyList<FieldSchema>> Tables => TablesByName;
        /// <summary>The open world, which is 0, and the game's zones and templates.</summary>
        public IReadOnlyDictionary<int, SpaceSchema> Spaces => SpacesByTemplate;
        public IReadOnlyList<TypeSchema> Types => TypesInOrder;
        public TypeSchema Command { get; internal set; } = new();
        public TypeSchema Request { get; internal set; } = new();
        public TypeSchema Reply { get; internal set; } = new();
        public TypeSchema Event { get; internal set; } = new();
        /// <summary>Scripts may take and send values of other types too.</summary>
        public bool HasScripts { get; internal set; }

        internal Dictionary<int, KindSchema> KindsByNumber { get; } = new();
        internal Dictionary<string, RecordKindSchema> RecordKindsByName { get; } = new();
        internal Dictionary<string, IReadOnlyList<FieldSchema>> TablesByName { get; } = new();
        internal Dictionary<int, SpaceSchema> SpacesByTemplate { get; } = new();
        internal List<TypeSchema> TypesInOrder { get; } = new();

        /// <summary>What the space with that number is a copy or an instance of.</summary>
        public SpaceSchema SpaceOf(uint space) =>
            SpacesByTemplate.TryGetValue((byte)space, out var found) ? found : SpaceSchema.Unknown;

        internal KindSchema KindOf(int number) =>
            KindsByNumber.TryGetValue(number, out var found) ? found : KindSchema.Unknown;
    }

    public sealed class KindSchema
    {
        internal static readonly KindSchema Unknown = new("", null, Array.Empty<FieldSchema>());

        internal KindSchema(string name, double? seenWithin, IReadOnlyList<FieldSchema> fields) =>
            (Name, SeenWithin, Fields) = (name, seenWithin, fields);

        public string Name { get; }
        /// <summary>The radius within which it is seen, if that is less than the view's.</summary>
        public double? SeenWithin { get; }
        public IReadOnlyList<FieldSchema> Fields { get; }
    }

    public sealed class RecordKindSchema
    {
        internal RecordKindSchema(
            string name, IReadOnlyList<FieldSchema> fields, TypeSchema request, TypeSchema reply) =>
            (Name, Fields, Request, Reply) = (name, fields, request, reply);

        public string Name { get; }
        /// <summary>Those that a watcher sees.</summary>
        public IReadOnlyList<FieldSchema> Fields { get; }
        public TypeSchema Request { get; }
        public TypeSchema Reply { get; }
        /// <summary>Its named records that take requests.</summary>
        public IReadOnlyDictionary<string, EntityId> Public => PublicByName;

        internal Dictionary<string, EntityId> PublicByName { get; } = new();
    }

    public sealed class FieldSchema
    {
        internal FieldSchema(int number, bool isPrivate, string name, TypeSchema type, string rustType) =>
            (Number, IsPrivate, Name, Type, RustType) = (number, isPrivate, name, type, rustType);

        /// <summary>It is 0 in a kind of record and in a table, whose fields come by name.</summary>
        public int Number { get; }
        /// <summary>Whether only its owner sees it.</summary>
        public bool IsPrivate { get; }
        public string Name { get; }
        public TypeSchema Type { get; }
        public string RustType { get; }
    }

    public sealed class SpaceSchema
    {
        internal static readonly SpaceSchema Unknown = new(
            "", new Area(new Point(-Edge, -Edge), new Point(Edge, Edge)), Ground.Unknown, 0);

        private const double Edge = (1L << 31) / Grains.PerUnit;

        internal SpaceSchema(string name, Area bounds, Ground ground, int tileGrains) =>
            (Name, Bounds, Ground, TileGrains) = (name, bounds, ground, tileGrains);

        /// <summary>It is empty for a space that the schema lacks.</summary>
        public string Name { get; }
        public Area Bounds { get; }
        public Ground Ground { get; }
        /// <summary>The side of a tile, or 0 unless the ground is tiles. Tiles lie on a grid from the origin.</summary>
        public double TileSize => Grains.ToUnits(TileGrains);

        internal int TileGrains { get; }
    }

    /// <summary>One of the game's types. It may contain itself.</summary>
    public sealed class TypeSchema
    {
        internal TypeSchema() { }

        /// <summary>It is empty for a number, a list or the like.</summary>
        public string Name { get; internal set; } = "";
        public TypeForm Form { get; internal set; }
        /// <summary>A number's width.</summary>
        public int Bits { get; internal set; }
        /// <summary>What an option or a list holds, a map's key and value, or a tuple's items.</summary>
        public IReadOnlyList<TypeSchema> Items { get; internal set; } = Array.Empty<TypeSchema>();
        /// <summary>A struct's members, or an enum's variants.</summary>
        public IReadOnlyList<MemberSchema> Members { get; internal set; } = Array.Empty<MemberSchema>();
    }

    public sealed class MemberSchema
    {
        internal MemberSchema(string name, TypeSchema? type) => (Name, Type) = (name, type);

        public string Name { get; }
        /// <summary>Null for a variant that holds no data.</summary>
        public TypeSchema? Type { get; }
    }
}
