using System.Collections.Generic;
using System.Linq;

namespace Worldmesh
{
    /// <summary>The fields of a body or a record, by name. The same object is updated as they change.</summary>
    public sealed class Fields
    {
        private readonly Dictionary<string, Value> _values = new();

        internal Fields() { }

        /// <summary>The names of those that have come.</summary>
        public IReadOnlyCollection<string> Names => _values.Keys;

        /// <summary>Nil for a field that has not come.</summary>
        public Value this[string name]
        {
            get => _values.TryGetValue(name, out var value) ? value : Value.Nil;
            internal set => _values[name] = value;
        }

        /// <summary>A copy, as a struct.</summary>
        public Value ToValue() => Value.Map(_values, name => name, value => value);

        public override string ToString() => ToValue().ToString();

        /// <summary>
        /// Reads one field, and returns its name. It skips one that the schema lacks, and returns null.
        /// </summary>
        internal string? ReadOne(ref ByteReader from, IReadOnlyList<FieldSchema> schema)
        {
            int number = from.U8();
            var bytes = from.Bytes();
            for (int place = 0; place < schema.Count; place++)
            {
                if (schema[place].Number != number) continue;
                this[schema[place].Name] = MessagePackReader.Read(bytes);
                return schema[place].Name;
            }
            return null;
        }

        /// <summary>Removes the fields that a new schema no longer has.</summary>
        internal void Prune(IReadOnlyList<FieldSchema> schema)
        {
            foreach (string name in _values.Keys.Except(schema.Select(field => field.Name)).ToList())
            {
                _values.Remove(name);
            }
        }
    }
}
