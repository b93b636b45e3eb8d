using System;
using System.Collections.Generic;

namespace Worldmesh
{
    internal sealed class SchemaReader
    {
        private const int MaxBytes = 256 << 10;
        private const int MaxTypes = 16_384;
        private const int MaxItems = 4096;
        private const int MaxKinds = 4096;
        private const int MaxFields = 256;
        private const int MaxPublicRecords = 256;
        private const int MinTileGrains = 16;
        private const int MaxTileGrains = 1 << 18;

        private readonly Schema _schema = new();
        /// <summary>A type is made when it is first named, and filled in when its part comes.</summary>
        private readonly List<TypeSchema> _named = new();

        private enum Part { Type = 1, Kind, Record, Space, Messages, RecordKind, Table }

        public static Schema Read(ByteReader from)
        {
            if (from.BytesLeft > MaxBytes) throw new ProtocolException($"the schema has more than {MaxBytes} bytes");
            var reader = new SchemaReader();
            while (!from.IsAtEnd) reader.ReadPart((Part)from.U8(), from.Sized());
            var schema = reader._schema;
            if (!schema.Spaces.ContainsKey(0)) throw new ProtocolException("the schema lacks the open world");
            if (reader._named.Count > schema.Types.Count)
            {
                throw new ProtocolException("the schema names a type that it lacks");
            }
            return schema;
        }

        private static SpaceSchema ReadSpace(ByteReader from)
        {
            string name = from.Text();
            var bounds = from.Area();
            if (bounds.Min.X >= bounds.Max.X || bounds.Min.Y >= bounds.Max.Y)
            {
                throw new ProtocolException("a space has empty bounds");
            }
            var ground = (Ground)Math.Min((int)from.U8(), (int)Ground.Unknown);
            var content = from.Sized();
            if (ground != Ground.Tiles) return new SpaceSchema(name, bounds, ground, 0);
            int side = content.I32();
            if (side is < MinTileGrains or > MaxTileGrains)
            {
                throw new ProtocolException($"a space has tiles with a side of {side} grains");
            }
            return new SpaceSchema(name, bounds, ground, side);
        }

        private void ReadPart(Part tag, ByteReader from)
        {
            switch (tag)
            {
                case Part.Type:
                    ReadType(from);
                    break;
                case Part.Kind:
                    long number = from.Uint();
                    if (number >= MaxKinds)
                    {
                        throw new ProtocolException($"the schema has a kind with the number {number}");
                    }
                    _schema.KindsByNumber[(int)number] = ReadKind(from);
                    break;
                case Part.Record:
                    _schema.Record = from.List(MaxFields, ReadField);
                    break;
                case Part.Space:
                    int template = from.U8();
                    _schema.SpacesByTemplate[template] = ReadSpace(from);
                    break;
                case Part.Messages:
                    _schema.Command = TypeAt(from.Uint());
                    _schema.Request = TypeAt(from.Uint());
                    _schema.Reply = TypeAt(from.Uint());
                    _schema.Event = TypeAt(from.Uint());
                    _schema.HasScripts = (from.U8() & 1) != 0;
                    break;
                case Part.RecordKind:
                    var kind = ReadRecordKind(from);
                    _schema.RecordKindsByName[kind.Name] = kind;
                    break;
                case Part.Table:
                    string table = from.Text();
                    _schema.TablesByName[table] = from.List(MaxFields, ReadField);
                    break;
            }
        }

        private TypeSchema TypeAt(long place)
        {
            if (place >= MaxTypes) throw new ProtocolException($"the schema has more than {MaxTypes} types");
            while (_named.Count <= place) _named.Add(new TypeSchema());
            return _named[(int)place];
        }

        private void ReadType(ByteReader from)
        {
            var type = TypeAt(_schema.Types.Count);
            _schema.TypesInOrder.Add(type);
            type.Name = from.Text();
            var form = (TypeForm)from.U8();
            type.Form = form <= TypeForm.Enum ? form : TypeForm.Opaque;
            if (form is TypeForm.Unsigned or TypeForm.Signed or TypeForm.Float) type.Bits = from.U8();
            type.Items = form switch
            {
                TypeForm.Option or TypeForm.List => new[] { TypeAt(from.Uint()) },
                TypeForm.Map => new[] { TypeAt(from.Uint()), TypeAt(from.Uint()) },
                TypeForm.Tuple => from.List(MaxItems, item => TypeAt(item.Uint())),
                _ => type.Items,
            };
            if (form == TypeForm.Struct)
            {
                type.Members = from.List(MaxItems, item => new MemberSchema(item.Text(), TypeAt(item.Uint())));
            }
            if (form == TypeForm.Enum) type.Members = from.List(MaxItems, ReadVariant);
        }

        private MemberSchema ReadVariant(ByteReader from)
        {
            string name = from.Text();
            long data = from.Uint();
            return new MemberSchema(name, data == 0 ? null : TypeAt(data - 1));
        }

        private FieldSchema ReadField(ByteReader from) =>
            new(
                number: from.U8(),
                isPrivate: (from.U8() & 1) != 0,
                name: from.Text(),
                type: TypeAt(from.Uint()),
                rustType: from.Text());

        private KindSchema ReadKind(ByteReader from)
        {
            string name = from.Text();
            int radius = from.I32();
            return new KindSchema(name, radius < 0 ? null : Grains.ToUnits(radius), from.List(MaxFields, ReadField));
        }

        private RecordKindSchema ReadRecordKind(ByteReader from)
        {
            var kind = new RecordKindSchema(
                from.Text(), from.List(MaxFields, ReadField), TypeAt(from.Uint()), TypeAt(from.Uint()));
            foreach (var (name, id) in from.List(MaxPublicRecords, item => (item.Text(), item.Id())))
            {
                kind.PublicByName[name] = id;
            }
            return kind;
        }
    }
}
